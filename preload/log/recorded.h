/* The addresses at which blocks were recorded, so that a paused tracer logs only their frees.
 *
 * There is a bit for each word of a heap. Only a free during a pause clears one: a stale bit costs
 * one needless event, and so an allocation mostly finds its bit set and writes nothing. A forked
 * child's are all stale. */
#ifndef PRELOAD_RECORDED_H
#define PRELOAD_RECORDED_H

#include <alloctrace/format.h>

#include "base/table.h"

enum { AREA_BITS = 24, AREA_WORDS = (1 << AREA_BITS) / WORD / 64 };

/* Areas are never freed. */
struct recorded_area {
    uint64_t key;
    bool is_crowded; /* several blocks may begin in one word, so no bit is cleared */
    uint64_t words[AREA_WORDS];
};

extern _Thread_local struct recorded_area *recorded_last __attribute__((tls_model("initial-exec")));
extern struct table recorded_areas;

bool recorded_init(void);

INLINE uint64_t recorded_key(uint32_t heap, const void *block) {
    return ((uint64_t)heap + 1) << (64 - AREA_BITS) | (uintptr_t)block >> AREA_BITS;
}

INLINE uint64_t *recorded_word(struct recorded_area *area, const void *block) {
    return &area->words[(uintptr_t)block / WORD / 64 % AREA_WORDS];
}

INLINE uint64_t recorded_bit(const void *block) {
    return (uint64_t)1 << (uintptr_t)block / WORD % 64;
}

void recorded_add_slowly(uint32_t heap, const void *block);

INLINE void recorded_add(uint32_t heap, const void *block) {
    struct recorded_area *area = recorded_last;
    if (unlikely(area->key != recorded_key(heap, block) || (heap && (uintptr_t)block % WORD) ||
                 !(LOAD(*recorded_word(area, block)) & recorded_bit(block))))
        recorded_add_slowly(heap, block);
}

bool recorded_take_slowly(uint32_t heap, const void *block);

/* Whether the block's free is to be logged. */
INLINE bool recorded_take(uint32_t heap, const void *block) {
    return LOAD(recorded_areas.count) && recorded_take_slowly(heap, block);
}

#endif
