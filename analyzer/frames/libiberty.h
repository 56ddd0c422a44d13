/* Declares the part of libiberty that we call. Its own header lies in a different folder on each
 * system, and conda-forge has the library without it. */
#ifndef ANALYZER_FRAMES_LIBIBERTY_H
#define ANALYZER_FRAMES_LIBIBERTY_H

#include <stddef.h>

enum {
    DMGL_PARAMS = 1 << 0,
    DMGL_ANSI = 1 << 1,
    DMGL_RET_DROP = 1 << 6,
    DMGL_NO_RECURSE_LIMIT = 1 << 18,
};

typedef void demangle_output(const char *piece, size_t length, void *data);

/* Each passes the name to `output` in pieces, and returns 0 if it cannot read the symbol. */
int cplus_demangle_v3_callback(const char *symbol, int options, demangle_output *output,
                               void *data);
int rust_demangle_callback(const char *symbol, int options, demangle_output *output, void *data);

#endif
