/* The variables that put a program under the tracer. */
#ifndef ANALYZER_CLI_PRELOAD_H
#define ANALYZER_CLI_PRELOAD_H

#include "cli/command.h"

/* Sets them in our own environment, for the program to inherit. */
bool preload_set_variables(const struct recording *recording, GError **error);

/* The folder that holds our module for "julia" or "python". */
char *preload_find_module(const char *language, GError **error);

#endif
