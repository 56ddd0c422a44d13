/* The addresses at which blocks were recorded, so that a tracer that is paused or samples logs only
 * their frees.
 *
 * There is a bit for each word of a heap. A bit is cleared only by a free during a pause or a
 * sample. So most allocations find their bit set already and write nothing, and a bit that is stale
 * costs one needless event. All bits that a forked child inherits are stale. */
#ifndef PRELOAD_RECORDED_H
#define PRELOAD_RECORDED_H

#include <alloctrace/format.h>

#include "base/table.h"

enum { AREA_BITS = 24, AREA_WORDS = (1 << AREA_BITS) / WORD / 64, NEAR_AREAS = 1024 };

/* The bits for 16 MiB of one heap. Areas are never freed. */
struct recorded_area {
    uint64_t key;
    bool is_crowded; /* several blocks may begin in one word, so no bit is cleared */
    uint64_t words[AREA_WORDS];
};

extern struct recorded_area *recorded_near[NEAR_AREAS];
extern bool recorded_any;

bool recorded_init(void);

INLINE uint64_t recorded_key(uint32_t heap, const void *block) {
    return ((uint64_t)heap + 1) << (64 - AREA_BITS) | (uintptr_t)block >> AREA_BITS;
}

INLINE struct recorded_area **recorded_slot(uint32_t heap, const void *block) {
    return &recorded_near[(((uintptr_t)block >> AREA_BITS) + (uintptr_t)heap * 337) % NEAR_AREAS];
}

/* Looks only in the small cache of areas. NULL if the area is not there. */
INLINE struct recorded_area *recorded_area_near(uint32_t heap, const void *block) {
    struct recorded_area *area = LOAD(*recorded_slot(heap, block));
    return likely(area && area->key == recorded_key(heap, block)) ? area : NULL;
}

INLINE uint64_t *recorded_word(struct recorded_area *area, const void *block) {
    return &area->words[(uintptr_t)block / WORD / 64 % AREA_WORDS];
}

INLINE bool recorded_in(struct recorded_area *area, const void *block) {
    return LOAD(*recorded_word(area, block)) >> (uintptr_t)block / WORD % 64 & 1;
}

void recorded_add_slowly(uint32_t heap, const void *block);

INLINE void recorded_add(uint32_t heap, const void *block) {
    struct recorded_area *area = recorded_area_near(heap, block);
    if (unlikely(!area || (heap && (uintptr_t)block % WORD) || !recorded_in(area, block)))
        recorded_add_slowly(heap, block);
}

/* True if the block was never recorded. False means that it may have been. */
INLINE bool recorded_lacks(uint32_t heap, const void *block) {
    if (!LOAD(recorded_any))
        return true;
    struct recorded_area *area = recorded_area_near(heap, block);
    return likely(area && !recorded_in(area, block));
}

/* Whether the block's free is to be logged. With `forget`, its bit is cleared too. */
bool recorded_look_up(uint32_t heap, const void *block, bool forget);

#endif
