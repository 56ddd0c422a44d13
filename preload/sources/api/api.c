/* The functions behind <alloctrace/alloctrace.h>: pauses, regions and pools. */
#include "record/heap.h"
#include "sources/public.h"

PUBLIC(void, pause, void) { pause_set(true); }
PUBLIC(void, resume, void) { pause_set(false); }
PUBLIC(void, region_begin, const char *name) { context_begin_region(name); }
PUBLIC(void, region_end, void) { context_end_region(); }

static uint32_t heap_named(const char *name) { return heap_of_pool(name && *name ? name : "pool"); }

PUBLIC(void, pool_allocate, const char *pool, const void *block, size_t size) {
    uint32_t heap = block && !allocations_off() ? heap_named(pool) : 0;
    if (!heap)
        return;
    recorded_add(heap, NULL); /* so that pool_free_all is logged in a pause too */
    heap_allocate_rarely(block, size, (struct attributes){.heap = heap}, CALLER_FRAME);
}

PUBLIC(void, pool_free, const char *pool, const void *block) {
    uint32_t heap = block ? heap_named(pool) : 0;
    if (heap)
        heap_free(block, (struct attributes){.heap = heap}, CALLER_FRAME);
}

PUBLIC(void, pool_free_all, const char *pool) {
    uint32_t heap = heap_named(pool);
    if (heap)
        heap_free(NULL, (struct attributes){.heap = heap, .all = true}, CALLER_FRAME);
}
