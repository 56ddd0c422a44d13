/* Pauses, regions and pools. */
#include "record/events.h"
#include "sources/public.h"
#include "store/catalog.h"

PUBLIC(void, pause, void) { pause_set(true); }
PUBLIC(void, resume, void) { pause_set(false); }
PUBLIC(void, region_begin, const char *name) { context_begin_region(name); }
PUBLIC(void, region_end, void) { context_end_region(); }

/* 0 if nothing is traced. A pool's context is never announced as one, so its id is the heap's. */
static uint32_t heap_named(const char *name) {
    name = name && *name ? name : "pool";
    struct context *pool = context_named(SPACE_POOL, NULL, name, strlen(name));
    if (pool && LOAD(pool->generation) != tracer.generation && tracer_start() && catalog_lock()) {
        if (pool->generation != tracer.generation)
            pool->id = catalog_declare_heap(pool->name, HEAP_FREES_KNOWN);
        STORE(pool->generation, tracer.generation);
        catalog_unlock();
    }
    return pool && tracer_state() == TRACER_ON && LOAD(pool->generation) == tracer.generation
               ? pool->id
               : 0;
}

PUBLIC(void, pool_allocate, const char *pool, const void *block, size_t size) {
    uint32_t heap = block && !allocations_off() ? heap_named(pool) : 0;
    if (!heap)
        return;
    recorded_add(heap, NULL); /* which stands for all of them */
    log_any_allocation(block, size, (struct attributes){.heap = heap}, CALLER_FRAME);
}

PUBLIC(void, pool_free, const char *pool, const void *block) {
    uint32_t heap = block ? heap_named(pool) : 0;
    if (heap)
        log_free(block, (struct attributes){.heap = heap}, CALLER_FRAME);
}

PUBLIC(void, pool_free_all, const char *pool) {
    uint32_t heap = heap_named(pool);
    if (heap)
        log_free(NULL, (struct attributes){.heap = heap, .all = true}, CALLER_FRAME);
}
