/* The one interface through which sources record blocks. `caller` is always CALLER_FRAME of the
 * hook that the program called. These functions take care of pausing and sampling. */
#ifndef PRELOAD_HEAP_H
#define PRELOAD_HEAP_H

#include "record/callers.h"
#include "record/events.h"
#include "record/late_types.h"
#include "record/pause.h"
#include "record/pooled.h"
#include "record/recorded.h"
#include "record/thinning.h"

/* ---- Declaring a heap. HEAP_MALLOC and HEAP_MMAP need no declaration. ---- */

enum { HEAP_TYPES_MAX = 2 };

/* A source sets the first three members of a static one. */
struct heap {
    const char *name;
    unsigned flags;                         /* enum heap_flag */
    const char *type_names[HEAP_TYPES_MAX]; /* if its blocks have a fixed list of types */
    uint32_t id, types[HEAP_TYPES_MAX];     /* for struct attributes, once heap_ready is true */
    struct heap *next;
};

bool heap_declare(struct heap *heap);

/* True if tracing is on and the heap has its ids in this process's trace. */
INLINE bool heap_ready(struct heap *heap) {
    return tracer_start() && (likely(LOAD(heap->id)) || heap_declare(heap));
}

/* Says that the heap's frees are not known after all, in this trace and in those of forks. */
void heap_lose_frees(struct heap *heap);

/* The id of the heap that a program's own pool has by this name; 0 if nothing is traced. */
uint32_t heap_of_pool(const char *name);
bool heap_has_pools(void);

/* ---- Blocks ---- */

/* Whether an allocation of this size is to be logged. It must be asked once for each. */
INLINE bool heap_picks(uint32_t heap, size_t size) {
    return likely(!allocations_thinned()) || thinning_picks(heap, size);
}

/* The size of a block, with what a resized one had before: see TAG_UNPOOLED. */
INLINE size_t heap_whole_size(size_t size, struct attributes attributes) {
    return attributes.unpooled ? size + attributes.unpooled - 1 : size;
}

/* Call it after the real function, so that it follows the free that made the address available. */
INLINE void heap_allocate(const void *block, size_t size, struct attributes attributes,
                          struct frame caller) {
    if (!heap_picks(attributes.heap, heap_whole_size(size, attributes)))
        return caller_meet(caller.pc);
    struct lane *lane = event_begin(caller);
    if (unlikely(!lane))
        return;
    recorded_add(attributes.unpooled ? HEAP_MALLOC : attributes.heap, block);
    uint32_t node = allocation_stack(lane, attributes.heap, size, caller);
    uint8_t *at = put_time(lane, lane->at, true);
    self.last_block = block;
    event_end(lane, put_attributes(put_allocation(lane, at, block, size, node), attributes));
}

/* The same, out of line, for all but the hottest hooks. */
void heap_allocate_rarely(const void *block, size_t size, struct attributes attributes,
                          struct frame caller);

/* Call it before the real function. */
INLINE void heap_free(const void *block, struct attributes attributes, struct frame caller) {
    if (unlikely(allocations_thinned()) && !recorded_look_up(attributes.heap, block, true))
        return;
    struct lane *lane = event_begin(caller);
    if (unlikely(!lane))
        return;
    uint8_t *at = put_time(lane, lane->at, true);
    event_end(lane, put_attributes(put_free(lane, at, block), attributes));
}

/* A function that frees only if it succeeds, such as realloc, takes the free's stamp before the
 * real call, and logs the free after it: with heap_free_resized if it logs the resized block next,
 * and otherwise with heap_free_afterwards. */
void heap_begin_resize(uint32_t heap, const void *block, struct frame caller);
void heap_free_resized(const void *block, struct attributes attributes, struct frame caller);
void heap_free_afterwards(const void *block, struct attributes attributes, struct frame caller);

/* A resize whose free was logged before the real call must call this before it logs the new block,
 * so that no snapshot comes in between. */
INLINE void heap_expect_resized(void) { self.events_of_resize = 1; }

/* Logs that the block is passed to a kernel, as that RECORD_ARGUMENT. */
void heap_pass_to_kernel(const void *block, uint32_t argument, struct frame caller);

/* A hook that forgets the last block before its real call can tell afterwards whether another hook,
 * inside that call, has logged the same block already. */
INLINE void heap_forget_last_block(void) { self.last_block = NULL; }
INLINE const void *heap_last_block(void) { return self.last_block; }

/* ---- Blocks that another heap may turn out to count ---- */

struct provisional {
    const uint8_t *end; /* of the event in the ring; NULL if none was logged */
};

struct provisional heap_allocate_provisionally(const void *block, size_t size,
                                               struct attributes attributes, struct frame caller);

/* Whether the thread has logged nothing since. */
INLINE bool heap_is_last_event(struct provisional event) {
    return self.lanes[0] && self.lanes[0]->at == event.end;
}

/* Makes the event count for nothing, if it is still the thread's last. */
void heap_supersede(struct provisional event, struct frame caller);

/* ---- Objects of a garbage collector ---- */

/* Logs an object that heap_picks has picked, and returns its stack's node, or 0 if nothing was
 * logged. `type_of` gives the id of a finished object's type. An object that is not pooled is
 * logged at the start of its block from malloc, `attributes.offset` before it. */
INLINE uint32_t heap_allocate_object(const void *object, size_t size, struct attributes attributes,
                                     bool is_pooled, enum type_source source, type_reader *type_of,
                                     struct frame caller) {
    struct lane *lane = lane_take(caller);
    if (!lane)
        return 0;
    if (lane->late.slot)
        late_type_see_next(&lane->late, &lane->walker.pages, attributes.type, caller);
    if (!event_make_room(lane))
        return 0;
    uint32_t node = allocation_stack(lane, attributes.heap, size, caller);
    const void *block = (const char *)object - attributes.offset;
    if (attributes.unpooled)
        recorded_add(HEAP_MALLOC, block);
    else if (is_pooled)
        pooled_add(object);
    /* Pooled objects die only while all threads stand still, so for them the coarse clock serves
     * any number of threads. */
    uint8_t *at = put_time(lane, lane->at, attributes.unpooled);
    at = put_attributes(put_allocation(lane, at, block, size, node), attributes);
    if (source != TYPE_IS_GIVEN) {
        at = put_late_type(at);
        late_type_expect(&lane->late, at - LATE_TYPE_SIZE,
                         source == TYPE_FROM_OBJECT ? object : NULL, type_of);
        if (source == TYPE_FROM_OWNER)
            late_type_note_maker(&lane->late, &lane->walker.pages, caller);
    }
    event_end(lane, at);
    return node;
}

/* Reads the types that are still awaited from objects. Call it before a collection frees any. */
INLINE void heap_settle_types(void) { lanes_settle_all(); }

/* The node of the stack from `caller` outward, with no event; 0 in a pause. */
uint32_t heap_stack_at(struct frame caller);

#endif
