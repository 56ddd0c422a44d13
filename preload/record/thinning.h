/* Decides which allocations are logged while they are thinned: none in a pause, and with
 * ALLOCTRACE_SAMPLE_BYTES those that a thread's next random point falls into. The distances between
 * points are exponential, so each block is picked on its own, with the chance 1 - exp(-(size + 1) /
 * sample_bytes). */
#ifndef PRELOAD_THINNING_H
#define PRELOAD_THINNING_H

#include <alloctrace/format.h>

#include "record/pause.h"

/* The bytes that the thread may allocate before its next point. */
extern _Thread_local uint64_t thinning_distance __attribute__((tls_model("initial-exec")));

/* True if the block lies wholly before the thread's next point, which then comes that much nearer.
 * Otherwise nothing has changed, and thinning_draw decides. */
INLINE bool thinning_skips(size_t size) {
    if (unlikely(size >= thinning_distance))
        return false;
    thinning_distance -= size + 1;
    return true;
}

/* Draws the next point, and returns whether the block is picked. */
bool thinning_draw(size_t size);

/* In a forked child, which would otherwise draw the same points as its parent and its siblings. */
void thinning_reset(void);

/* Any part of a mapping may be freed, so mappings are never sampled. */
INLINE bool thinning_picks(uint32_t heap, size_t size) {
    return heap == HEAP_MMAP ? !allocations_off() : !thinning_skips(size) && thinning_draw(size);
}

#endif
