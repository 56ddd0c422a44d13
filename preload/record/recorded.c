#include "record/recorded.h"

#include "store/catalog.h"

struct recorded_area *recorded_near[NEAR_AREAS];
bool recorded_any;

static struct table areas = {.hash_of = table_hash_of_key};
static bool is_incomplete; /* a block could not be noted */

bool recorded_init(void) { return areas.entries_and_shift || table_reset(&areas); }

static struct recorded_area *find(uint32_t heap, const void *block) {
    struct recorded_area *area = recorded_area_near(heap, block);
    if (!area && (area = (void *)table_get(&areas, recorded_key(heap, block))))
        STORE(*recorded_slot(heap, block), area);
    return area;
}

static struct recorded_area *make(uint32_t heap, const void *block) {
    STORE(recorded_any, true);
    if (!catalog_lock())
        return NULL;
    struct recorded_area *area = find(heap, block);
    if (!area && (area = pages_map(sizeof *area))) {
        area->key = recorded_key(heap, block);
        is_incomplete |= !table_put(&areas, area->key, (uintptr_t)area);
    }
    catalog_unlock();
    return area;
}

static uint64_t bit_of(const void *block) { return (uint64_t)1 << (uintptr_t)block / WORD % 64; }

/* Any part of a mapping may be unmapped, so all of them count as one. */
void recorded_add_slowly(uint32_t heap, const void *block) {
    block = heap == HEAP_MMAP ? NULL : block;
    struct recorded_area *area = find(heap, block);
    if (!area && !(area = make(heap, block))) {
        STORE(is_incomplete, true);
        return;
    }
    if ((uintptr_t)block % WORD || heap == HEAP_MMAP)
        STORE(area->is_crowded, true);
    if (!recorded_in(area, block))
        __atomic_or_fetch(recorded_word(area, block), bit_of(block), __ATOMIC_RELAXED);
}

bool recorded_look_up(uint32_t heap, const void *block, bool forget) {
    block = heap == HEAP_MMAP ? NULL : block;
    struct recorded_area *area = LOAD(recorded_any) ? find(heap, block) : NULL;
    if (!area || !recorded_in(area, block))
        return LOAD(is_incomplete);
    if (forget && !LOAD(area->is_crowded))
        __atomic_and_fetch(recorded_word(area, block), ~bit_of(block), __ATOMIC_RELAXED);
    return true;
}
