#include "record/pooled.h"

#include <errno.h>

#include "record/events.h"
#include "store/catalog.h"

enum { MOST_WITNESSES = 8 };

struct pooled_area *pooled_near[NEAR_AREAS];

/* A forked child keeps all of this. It then logs the fate of its parent's objects too, which a
 * reader ignores, as it does any free of an unknown block. */
static struct table areas = {.hash_of = table_hash_of_key}; /* by 1 + their number */
static struct pooled_area *newest_area;

/* A few old objects, whose bits tell whether a full sweep has cleared the marks. */
static uintptr_t witnesses[MOST_WITNESSES];
static size_t witness_count;

static struct pooled_area *find(uintptr_t number) {
    return LOAD(areas.entries_and_shift) ? (void *)table_get(&areas, 1 + number) : NULL;
}

/* Call it under the catalog's lock. */
static struct pooled_area *make(uintptr_t number) {
    struct pooled_area *area =
        areas.entries_and_shift || table_reset(&areas) ? pages_map(sizeof *area) : NULL;
    if (!area)
        return NULL;
    area->number = number;
    area->next = newest_area;
    STORE(newest_area, area);
    return table_put(&areas, 1 + number, (uintptr_t)area) ? area : NULL;
}

SLOW struct pooled_area *pooled_area_of(uintptr_t object) {
    uintptr_t number = object >> AREA_BITS;
    struct pooled_area *area = find(number);
    if (!area && catalog_lock()) {
        if (!(area = find(number)) && !(area = make(number)))
            tracer_stop(ENOMEM);
        catalog_unlock();
    }
    if (area)
        STORE(pooled_near[number % NEAR_AREAS], area);
    return area;
}

bool pooled_any(void) { return LOAD(newest_area); }

INLINE unsigned bits_of(uintptr_t object) {
    return ((const uintptr_t *)object)[-1] & (POOLED_MARKED | POOLED_OLD);
}

bool pooled_old_may_die(void) {
    for (size_t i = 0; i < witness_count; i++)
        if (!(bits_of(witnesses[i]) & POOLED_MARKED))
            return true;
    return !witness_count;
}

struct sweep {
    uint32_t heap;
    bool with_old;
    struct frame caller;
};

static void log_fate(const struct sweep *sweep, uintptr_t object, bool survives) {
    struct lane *lane = event_begin(sweep->caller);
    if (!lane)
        return;
    uint8_t *at = put_free(lane, put_time(lane, lane->at, false), (const void *)object);
    event_end(lane,
              put_attributes(at, (struct attributes){.heap = sweep->heap, .survives = survives}));
}

/* The object of the lowest of these bits, in a word whose bit 0 stands for the address `first`. */
INLINE uintptr_t object_at(uintptr_t first, uint64_t bits) {
    return first + (uintptr_t)__builtin_ctzll(bits) * WORD;
}

/* Reads the objects that `examined` has bits for, in one word of the area. */
static void sweep_word(const struct sweep *sweep, struct pooled_area *area, size_t index,
                       uint64_t examined) {
    uintptr_t first = area->number << AREA_BITS | index * 64 * WORD;
    uint64_t marked = 0, old = 0;
    for (uint64_t left = examined; left; left &= left - 1) {
        unsigned place = (unsigned)__builtin_ctzll(left), bits = bits_of(object_at(first, left));
        marked |= (uint64_t)(bits & POOLED_MARKED) << place;
        old |= (uint64_t)(bits == (POOLED_MARKED | POOLED_OLD)) << place;
    }
    uint64_t survived = area->survived[index], changed = (survived ^ marked) & examined;
    for (uint64_t left = changed; left; left &= left - 1)
        log_fate(sweep, object_at(first, left), marked & left & -left);
    if (changed)
        area->survived[index] = survived ^ changed;
    area->young[index] = marked & ~old;
    area->has_young |= marked != old;
    area->has_survived |= marked != 0;
    if (old && witness_count < MOST_WITNESSES)
        witnesses[witness_count++] = object_at(first, old);
}

static void sweep_area(const struct sweep *sweep, struct pooled_area *area) {
    bool with_old = sweep->with_old && area->has_survived;
    if (!with_old && !area->has_young)
        return;
    area->has_young = false;
    area->has_survived &= !with_old;
    for (size_t i = 0; i < AREA_WORDS; i++) {
        uint64_t examined = area->young[i] | (with_old ? area->survived[i] : 0);
        if (examined)
            sweep_word(sweep, area, i, examined);
    }
}

void pooled_sweep(uint32_t heap, bool with_old, struct frame caller) {
    /* These events must come after all threads' allocations, whose stamps may be coarse. */
    ADD(tracer.marks, 1);
    if (with_old)
        witness_count = 0;
    for (struct pooled_area *area = newest_area; area; area = area->next)
        sweep_area(&(struct sweep){heap, with_old, caller}, area);
    log_heap_mark(heap, MARK_SWEEP, caller);
}
