/* What would keep a program from being traced, as far as its files tell. It is not run. */
#ifndef ANALYZER_CLI_DIAGNOSIS_H
#define ANALYZER_CLI_DIAGNOSIS_H

#include <glib.h>

/* Interned sentences, each with its remedy; or NULL. */
struct diagnosis {
    const char *path;     /* of what the kernel would run: for a script, its interpreter */
    const char *obstacle; /* to tracing, in whole or in part */
    const char *advice;
};

/* `command` is looked for on the PATH, as a shell would. */
struct diagnosis diagnose(const char *command);

#endif
