/* Sends standard output to a file, which appears only once it is whole. */
#ifndef ANALYZER_CLI_OUTPUT_H
#define ANALYZER_CLI_OUTPUT_H

#include "base/fail.h"

struct output {
    const char *path;
    char *draft;  /* NULL for a device or a pipe */
    int terminal; /* what standard output was */
};

/* A trace is never replaced. With no path, or "-", nothing changes. */
bool output_init(struct output *output, const char *path, GError **error);

/* Unless `keeps` is set, drops what was written and is false. */
bool output_deinit(struct output *output, bool keeps, GError **error);

#endif
