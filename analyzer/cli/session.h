/* An interactive Julia or Python: it starts paused, and finds our module. */
#ifndef ANALYZER_CLI_SESSION_H
#define ANALYZER_CLI_SESSION_H

#include "cli/command.h"

/* The program that the variable names, or the first of `names` on the PATH. */
char *session_find(const char *variable, const char *const *names, GError **error);

char *session_find_python(GError **error);

#endif
