#include "record/heap.h"

#include "base/after_fork.h"
#include "store/catalog.h"
#include "store/file.h"

/* The heaps that this process's trace has ids for. The catalog's lock guards the list. */
static struct heap *declared;

AFTER_FORK(forget_heap_ids) {
    for (; declared; declared = declared->next)
        declared->id = 0;
}

SLOW bool heap_declare(struct heap *heap) {
    if (!catalog_lock())
        return false;
    if (!heap->id) {
        uint32_t id = catalog_declare_heap(heap->name, heap->flags);
        for (size_t i = 0; i < HEAP_TYPES_MAX && heap->type_names[i]; i++) {
            heap->types[i] = file_next_id(ID_TYPE);
            CATALOG_WRITE(RECORD_TYPE, NUMBER(heap->types[i]), TEXT(heap->type_names[i]),
                          NUMBER(id));
        }
        heap->next = declared;
        STORE(declared, heap);
        STORE(heap->id, id);
    }
    catalog_unlock();
    return true;
}

static bool has_pools;

bool heap_has_pools(void) { return LOAD(has_pools); }

void heap_lose_frees(struct heap *heap) {
    bool is_locked = catalog_lock();
    heap->flags &= ~(unsigned)HEAP_FREES_KNOWN;
    if (is_locked && heap->id)
        CATALOG_WRITE(RECORD_HEAP, NUMBER(heap->id), NUMBER(heap->flags), TEXT(heap->name));
    if (is_locked)
        catalog_unlock();
}

/* A pool's name is stored as a context that is never announced as one, so its id is the heap's. */
uint32_t heap_of_pool(const char *name) {
    struct context *pool =
        tracer_start() ? context_named(SPACE_POOL, NULL, name, strlen(name)) : NULL;
    if (pool && !LOAD(pool->id) && catalog_lock()) {
        STORE(has_pools, true);
        if (!pool->id)
            STORE(pool->id, catalog_declare_heap(pool->name, HEAP_FREES_KNOWN | HEAP_CARVED));
        catalog_unlock();
    }
    return pool ? LOAD(pool->id) : 0;
}

void heap_allocate_rarely(const void *block, size_t size, struct attributes attributes,
                          struct frame caller) {
    heap_allocate(block, size, attributes, caller);
}

void heap_begin_resize(uint32_t heap, const void *block, struct frame caller) {
    self.resizes_unrecorded = allocations_thinned() && !recorded_look_up(heap, block, false);
    struct lane *lane = self.resizes_unrecorded ? NULL : event_begin(caller);
    if (lane)
        event_end(lane, put_time(lane, lane->at, true));
    self.events_of_resize = 2; /* the free and the allocation */
}

INLINE void log_late_free(const void *block, struct attributes attributes, bool is_resized,
                          struct frame caller) {
    struct lane *lane =
        allocations_thinned() && self.resizes_unrecorded ? NULL : event_begin(caller);
    if (!lane)
        return;
    uint8_t *at = put_attributes(put_free(lane, lane->at, block), attributes);
    event_end(lane, put_tagged(at, TAG_RESIZED, is_resized));
}

void heap_free_resized(const void *block, struct attributes attributes, struct frame caller) {
    log_late_free(block, attributes, true, caller);
}

void heap_free_afterwards(const void *block, struct attributes attributes, struct frame caller) {
    log_late_free(block, attributes, false, caller);
}

void heap_pass_to_kernel(const void *block, uint32_t argument, struct frame caller) {
    struct lane *lane = allocations_thinned() ? NULL : event_begin(caller);
    if (!lane)
        return;
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, true), block, 0, 0);
    event_end(lane, put_attributes(at, (struct attributes){.argument = argument}));
}

struct provisional heap_allocate_provisionally(const void *block, size_t size,
                                               struct attributes attributes, struct frame caller) {
    heap_forget_last_block();
    heap_allocate_rarely(block, size, attributes, caller);
    return (struct provisional){self.lanes[0] && self.last_block ? self.lanes[0]->at : NULL};
}

void heap_supersede(struct provisional event, struct frame caller) {
    struct lane *lane = event.end ? lane_take(caller) : NULL;
    if (lane)
        event_end(lane, put_tagged(lane->at, TAG_SUPERSEDED, lane->at == event.end));
}

uint32_t heap_stack_at(struct frame caller) {
    struct lane *lane = all_paused() ? NULL : lane_take(caller);
    if (!lane)
        return 0;
    uint32_t node = event_stack(lane, caller);
    lane_release();
    return node;
}
