#include "log/recorded.h"

#include "log/catalog.h"

static struct recorded_area nowhere;

_Thread_local struct recorded_area *recorded_last = &nowhere;
struct table recorded_areas = {.hash_of = table_hash_of_key};

/* Set if a block could not be noted. */
static bool is_incomplete;

bool recorded_init(void) {
    return recorded_areas.entries_and_shift || table_reset(&recorded_areas);
}

static struct recorded_area *find(uint64_t key) {
    return recorded_last->key == key ? recorded_last
                                     : (struct recorded_area *)table_get(&recorded_areas, key);
}

static struct recorded_area *make(uint64_t key) {
    if (!catalog_lock())
        return NULL;
    struct recorded_area *area = find(key);
    if (!area && (area = pages_map(sizeof *area))) {
        area->key = key;
        is_incomplete |= !table_put(&recorded_areas, key, (uintptr_t)area);
    }
    catalog_unlock();
    return area;
}

/* Any part of a mapping may be unmapped, so all of them count as one. */
void recorded_add_slowly(uint32_t heap, const void *block) {
    block = heap == HEAP_MMAP ? NULL : block;
    uint64_t key = recorded_key(heap, block);
    struct recorded_area *area = find(key);
    if (!area && !(area = make(key))) {
        STORE(is_incomplete, true);
        return;
    }
    if ((uintptr_t)block % WORD || heap == HEAP_MMAP)
        STORE(area->is_crowded, true);
    if (!(LOAD(*recorded_word(area, block)) & recorded_bit(block)))
        __atomic_or_fetch(recorded_word(area, block), recorded_bit(block), __ATOMIC_RELAXED);
    recorded_last = area;
}

bool recorded_take_slowly(uint32_t heap, const void *block) {
    block = heap == HEAP_MMAP ? NULL : block;
    struct recorded_area *area = find(recorded_key(heap, block));
    if (likely(!area || !(LOAD(*recorded_word(area, block)) & recorded_bit(block))))
        return LOAD(is_incomplete);
    if (!LOAD(area->is_crowded))
        __atomic_and_fetch(recorded_word(area, block), ~recorded_bit(block), __ATOMIC_RELAXED);
    return true;
}
