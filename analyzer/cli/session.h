/* Starts an interactive Julia or Python, with tracing paused and alloctrace's module on its
 * path. */
#ifndef ANALYZER_CLI_SESSION_H
#define ANALYZER_CLI_SESSION_H

#include "cli/command.h"

/* Returns the path of the program that the variable names, or of the first of `names` on the
 * PATH. */
char *session_find(const char *variable, const char *const *names, GError **error);

char *session_find_python(GError **error);

#endif
