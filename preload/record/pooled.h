/* The recorded objects that lie in a garbage collector's pools. No call tells of their deaths, so
 * each collection reads their mark bits, after it has marked and before it sweeps.
 *
 * Most objects die young. So the trace names those that survive their first collection, and a
 * MARK_SWEEP ends all others. Only an object that has survived gets a free of its own.
 *
 * There are two bits for each word of the pools, which costs 3% of the heap and lets a collection
 * read the objects in the order of their addresses. The bits need no lock: between two collections
 * only one thread allocates from a page of a pool, and during a collection none does. */
#ifndef PRELOAD_POOLED_H
#define PRELOAD_POOLED_H

#include "record/recorded.h"
#include "unwind/walk.h"

/* The bits for 16 MiB of addresses. Areas are never freed. */
struct pooled_area {
    uint64_t young[AREA_WORDS];    /* the object may die at any collection */
    uint64_t survived[AREA_WORDS]; /* it has survived one; if it is not young too, it is old */
    uintptr_t number;              /* the addresses' high bits */
    bool has_young, has_survived;
    struct pooled_area *next;
};

extern struct pooled_area *pooled_near[NEAR_AREAS];

/* Finds or makes the area. If memory has run out, it stops the tracer and returns NULL. */
struct pooled_area *pooled_area_of(uintptr_t object);

INLINE void pooled_add(const void *object) {
    uintptr_t address = (uintptr_t)object, number = address >> AREA_BITS;
    struct pooled_area *area = LOAD(pooled_near[number % NEAR_AREAS]);
    if (unlikely(!area || area->number != number) && !(area = pooled_area_of(address)))
        return;
    area->young[address / WORD / 64 % AREA_WORDS] |= (uint64_t)1 << address / WORD % 64;
    if (unlikely(!LOAD(area->has_young)))
        STORE(area->has_young, true);
}

/* True if an object was ever added. */
bool pooled_any(void);

/* The collector's bits, in the word before an object. An object that has both keeps them, and so
 * cannot die, until a full sweep clears the mark of all such objects. */
enum { POOLED_MARKED = 1, POOLED_OLD = 2 };

/* Call it before a collection marks. False if no old object can die in that collection. */
bool pooled_old_may_die(void);

/* Logs the survivors, the deaths and a MARK_SWEEP. All other threads of the runtime must stand
 * still. Old objects are read only `with_old`. */
void pooled_sweep(uint32_t heap, bool with_old, struct frame caller);

#endif
