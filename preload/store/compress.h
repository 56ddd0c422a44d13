/* zstd, in memory of our own. There are as many compressors as were ever busy at once. */
#ifndef PRELOAD_COMPRESS_H
#define PRELOAD_COMPRESS_H

#include <stddef.h>

struct compressed {
    const void *bytes; /* the input itself, if that is no larger or memory has run out */
    size_t size;
    struct compressor *compressor;
};

/* With signals blocked. The result lasts until compress_end. */
struct compressed compress_begin(const void *bytes, size_t size);
void compress_end(const struct compressed *compressed);

#endif
