/* Sends standard output to a file, which appears only once it is whole. */
#ifndef ANALYZER_CLI_OUTPUT_H
#define ANALYZER_CLI_OUTPUT_H

#include "base/fail.h"

struct output {
    const char *path;
    char *draft;  /* the temporary name; NULL for a device or a pipe */
    int terminal; /* a descriptor of the earlier standard output */
};

/* Refuses to replace a trace. If `path` is NULL or "-", standard output stays as it is. */
bool output_init(struct output *output, const char *path, GError **error);

/* Restores standard output. With `keeps`, the file gets its name. Without it, what was written is
 * dropped and the result is false. */
bool output_deinit(struct output *output, bool keeps, GError **error);

#endif
