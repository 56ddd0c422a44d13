#include "store/ring.h"

#include "store/clock.h"
#include "store/compress.h"
#include "store/file.h"

static bool map_ring(struct ring *ring, uint32_t capacity) {
    uint32_t size = sizeof *ring->shared + capacity;
    struct trace_chunk chunk = {
        .kind = CHUNK_RING, .stored_size = size, .size = size, .stream = ring->stream};
    uint64_t mask = sys_block_signals();
    struct trace_ring *shared = file_append_mapped(&chunk);
    sys_restore_signals(mask);
    if (!shared)
        return false;
    struct ring old = *ring;
    if (old.shared)
        *shared = *old.shared;
    /* The address is stored before the larger capacity. A child that is forked between the two
     * stores then unmaps no more than is mapped. */
    STORE(ring->shared, shared);
    STORE(ring->capacity, capacity);
    ring_deinit(&old);
    return true;
}

bool ring_init(struct ring *ring, enum chunk_kind kind) {
    *ring = (struct ring){.stream = file_next_id(ID_STREAM), .plain_until = clock_stamp()};
    if (!map_ring(ring, RING_SMALL))
        return false;
    ring->shared->kind = kind;
    return true;
}

void ring_deinit(struct ring *ring) {
    if (ring->shared)
        file_unmap(ring->shared, sizeof *ring->shared + ring->capacity);
    ring->shared = NULL;
}

/* Events with random sizes, addresses and times take longest to compress and shrink least.
 * Compressing them may take 1/SHARE of the time since the stream began. Beyond that, segments are
 * stored uncompressed. */
static struct compressed compress_if_worthwhile(struct ring *ring, const void *bytes, size_t size) {
    enum { SHARE = 32 };
    uint64_t start = clock_stamp();
    if (start < ring->plain_until)
        return (struct compressed){bytes, size};
    struct compressed compressed = compress_begin(bytes, size);
    if (ring->shared->kind == CHUNK_EVENTS && size > RING_SMALL && compressed.size > size * 3 / 5)
        ring->plain_until += (clock_stamp() - start) * SHARE;
    return compressed;
}

static bool append_segment(struct ring *ring, const void *bytes, size_t size, uint64_t stamp) {
    struct trace_ring *shared = ring->shared;
    uint64_t mask = sys_block_signals();
    struct compressed compressed = compress_if_worthwhile(ring, bytes, size);
    struct trace_chunk chunk = {
        .kind = (uint16_t)shared->kind,
        .encoding = compressed.bytes == bytes ? CHUNK_PLAIN : CHUNK_ZSTD,
        .stored_size = (uint32_t)compressed.size,
        .size = (uint32_t)size,
        .stream = ring->stream,
        .sequence = shared->sequence,
        .thread = shared->thread,
        .first_stamp = shared->first_stamp,
        .last_stamp = stamp,
    };
    bool appended = file_append(&chunk, compressed.bytes);
    compress_end(&compressed);
    if (appended) {
        /* The ring is emptied before its sequence number grows. If the process is killed before
         * that, the ring holds a copy of the chunk with the same number, which a reader skips. */
        STORE(shared->used, 0);
        STORE(shared->sequence, chunk.sequence + 1);
    }
    sys_restore_signals(mask);
    return appended;
}

bool ring_flush(struct ring *ring, uint64_t stamp) {
    struct trace_ring *shared = ring->shared;
    if (shared->used && !append_segment(ring, shared->bytes, shared->used, stamp))
        return false;
    STORE(shared->first_stamp, stamp);
    return true;
}

bool ring_make_room(struct ring *ring, uint64_t stamp) {
    return ring_flush(ring, stamp) && (ring->capacity == RING_LARGE || map_ring(ring, RING_LARGE));
}

bool ring_bypass(struct ring *ring, const void *bytes, size_t size) {
    return append_segment(ring, bytes, size, 0);
}
