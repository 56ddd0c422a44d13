/* Compresses segments with zstd, in the tracer's own memory. Compressors are pooled, so there are
 * only as many as were ever busy at once. */
#ifndef PRELOAD_COMPRESS_H
#define PRELOAD_COMPRESS_H

#include <stddef.h>

struct compressed {
    const void *bytes; /* the input itself, if it did not shrink or memory ran out */
    size_t size;
    struct compressor *compressor;
};

/* Call with signals blocked. The result is valid until compress_end. */
struct compressed compress_begin(const void *bytes, size_t size);
void compress_end(const struct compressed *compressed);

#endif
