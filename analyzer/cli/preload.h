/* Sets the environment variables that put a program under the tracer, and finds the files that come
 * with alloctrace. */
#ifndef ANALYZER_CLI_PRELOAD_H
#define ANALYZER_CLI_PRELOAD_H

#include "cli/command.h"

/* A setting's value in the analyzer's own environment, or NULL. */
static inline const char *preload_get(enum setting_id id) {
    return g_getenv(setting_at(id)->variable);
}

static inline void preload_set(enum setting_id id, const char *value) {
    g_setenv(setting_at(id)->variable, value, true);
}

/* Checks the given settings, and puts them into the analyzer's own environment. */
bool preload_export_settings(const struct recording *recording, GError **error);

/* Puts the given settings and LD_PRELOAD into the analyzer's own environment, which the program
 * inherits. */
bool preload_set_variables(const struct recording *recording, GError **error);

/* Returns the preload's path. It looks beside this program, as in a build folder; then relative to
 * it, as in an installation that was moved; and then where the preload was installed. */
char *preload_find_library(GError **error);

/* Returns the folder that holds alloctrace's module for "julia" or "python". */
char *preload_find_module(const char *language, GError **error);

#endif
