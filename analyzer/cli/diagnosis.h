/* Finds what would keep a program from being traced, from its files alone, without running it. */
#ifndef ANALYZER_CLI_DIAGNOSIS_H
#define ANALYZER_CLI_DIAGNOSIS_H

#include <glib.h>

/* The obstacle and the advice are interned sentences that end in a remedy, or NULL. */
struct diagnosis {
    const char *path;     /* the file that the kernel would run: for a script, its interpreter */
    const char *obstacle; /* what prevents tracing, in whole or in part */
    const char *advice;
};

/* `command` is looked for on the PATH, as a shell would. */
struct diagnosis diagnose(const char *command);

#endif
