#include "store/compress.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "store/ring.h"

enum { LEVEL = 1, SMALLEST = 512 };

struct compressor {
    struct compressor *next;
    ZSTD_CCtx *context;
    bool busy;
    uint8_t *output;
    size_t output_size;
    _Alignas(64) uint8_t workspace[];
};

static struct compressor *compressors;

static ZSTD_compressionParameters parameters(void) { return ZSTD_getCParams(LEVEL, RING_LARGE, 0); }

static struct compressor *make_compressor(void) {
    size_t size = ZSTD_estimateCCtxSize_usingCParams(parameters());
    struct compressor *compressor = pages_map(sizeof *compressor + size);
    if (!compressor)
        return NULL;
    compressor->busy = true;
    compressor->context = ZSTD_initStaticCCtx(compressor->workspace, size);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_compressionLevel, LEVEL);
    /* With these two parameters fixed, zstd stays within the workspace for input of any size. */
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_windowLog, (int)parameters().windowLog);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_hashLog, (int)parameters().hashLog);
    compressor->next = LOAD(compressors);
    while (!__atomic_compare_exchange_n(&compressors, &compressor->next, compressor, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return compressor;
}

static struct compressor *take_compressor(void) {
    for (struct compressor *each = LOAD(compressors); each; each = each->next)
        if (!__atomic_exchange_n(&each->busy, true, __ATOMIC_ACQUIRE))
            return each;
    return make_compressor();
}

static void drop_output(struct compressor *compressor) {
    if (compressor->output)
        pages_unmap(compressor->output, compressor->output_size);
    compressor->output = NULL;
}

struct compressed compress_begin(const void *bytes, size_t size) {
    struct compressor *compressor = size < SMALLEST ? NULL : take_compressor();
    struct compressed result = {bytes, size, compressor};
    if (!compressor)
        return result;
    if (!compressor->output || compressor->output_size < size) {
        drop_output(compressor);
        compressor->output_size = size > RING_LARGE ? size : RING_LARGE;
        compressor->output = pages_map(compressor->output_size);
    }
    if (compressor->output) {
        size_t stored = ZSTD_compress2(compressor->context, compressor->output, size, bytes, size);
        if (!ZSTD_isError(stored))
            result = (struct compressed){compressor->output, stored, compressor};
    }
    return result;
}

void compress_end(const struct compressed *compressed) {
    struct compressor *compressor = compressed->compressor;
    if (!compressor)
        return;
    if (compressor->output_size > RING_LARGE)
        drop_output(compressor);
    STORE(compressor->busy, false);
}
