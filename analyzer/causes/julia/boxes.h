/* The causes that Julia's typed code shows: boxes, dynamic calls, and objects that escape. Each
 * function returns NULL if the evidence shows none of its causes. */
#ifndef ANALYZER_CAUSES_JULIA_BOXES_H
#define ANALYZER_CAUSES_JULIA_BOXES_H

#include "causes/evidence.h"

#define JULIA_GET_TYPED_CODE "record `julia --pkgimages=no`: this trace lacks the typed code"

/* Explains a box whose type was lost in code that the user can change. */
const struct cause *julia_own_box_cause(const struct evidence *evidence);

/* Explains any other box: one in Julia's libraries, at top level, or with no typed code. */
const struct cause *julia_other_box_cause(const struct evidence *evidence);

/* In escapes.c. */
const struct cause *julia_escape_cause(const struct evidence *evidence);

#endif
