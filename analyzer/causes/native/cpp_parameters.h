/* Finds which argument of a C++ call is passed by value, from the callee's declarations. They are
 * looked for in the caller's file, in the headers that it includes with quotes, and in the source
 * files beside those. */
#ifndef ANALYZER_CAUSES_CPP_PARAMETERS_H
#define ANALYZER_CAUSES_CPP_PARAMETERS_H

#include "causes/evidence.h"

/* The texts are interned. */
struct by_value {
    const char *argument, *callee; /* NULL if the line does not show them */
    const char *parameter;         /* as it is declared; NULL if no declaration was found */
    const char *edits;             /* those that make it a reference in each declaration */
    bool is_kept;                  /* the callee moves from the parameter */
};

/* `class` is that of the copy which the frame's line made, without namespaces. */
struct by_value by_value_find(const struct evidence *evidence, const struct frame *caller,
                              const char *class);

#endif
