/* A ring is the buffer that a stream of events or records is written to. It lies in a shared
 * mapping of the trace file, so its contents survive however the process ends. What it holds is one
 * segment of the stream. When the ring is full, its writer compresses that segment, appends it to
 * the file as a chunk, and starts again. */
#ifndef PRELOAD_RING_H
#define PRELOAD_RING_H

#include <alloctrace/format.h>

#include "base/sys.h"
#include "base/varint.h"

enum { RING_SMALL = 8 << 10, RING_LARGE = 64 << 10 };

struct ring {
    struct trace_ring *shared;
    uint32_t capacity, stream;
    uint64_t plain_until; /* the stamp before which no segment is compressed */
};

/* A function below that returns false has already stopped the tracer. */

/* Begins a new stream. */
bool ring_init(struct ring *ring, enum chunk_kind kind);
void ring_deinit(struct ring *ring);

/* Appends what the ring holds as a chunk, and begins the next segment at `stamp`. */
bool ring_flush(struct ring *ring, uint64_t stamp);

/* Flushes a ring that has filled up. If the ring is small, it is replaced by a large one. */
bool ring_make_room(struct ring *ring, uint64_t stamp);

/* Appends a segment that is too large for the ring. The ring must be empty. */
bool ring_bypass(struct ring *ring, const void *bytes, size_t size);

INLINE void ring_commit(const struct ring *ring, const uint8_t *end) {
    STORE(ring->shared->used, (uint32_t)(end - ring->shared->bytes));
}

enum { VARINT_MAX = 10 };

#endif
