/* What the hooks of the malloc heap share. */
#ifndef PRELOAD_BLOCKS_H
#define PRELOAD_BLOCKS_H

#include "record/call.h"
#include "record/heap.h"

/* jemalloc's malloc_usable_size while jemalloc serves malloc; otherwise NULL. */
HOT_EXTERN size_t (*blocks_usable_size)(const void *block);

/* The same function of whichever allocator serves malloc; NULL if it has none. */
extern size_t (*blocks_any_usable_size)(void *block);

/* Whether `function`, which a module calls as `name`, is our hook for it. Its blocks then come from
 * the allocator that blocks_any_usable_size can be asked about. */
bool blocks_are_from(const void *function, const char *name);

INLINE size_t blocks_padding(const void *block, size_t size) {
    return blocks_any_usable_size ? blocks_any_usable_size((void *)block) - size : 0;
}

/* Logs a block of the allocator that serves malloc. `alignment` is 0 if none was asked for. */
INLINE void log_block(const void *block, size_t size, size_t alignment, struct frame caller) {
    if (likely(!alignment && !blocks_usable_size)) {
        heap_allocate(block, size, NO_ATTRIBUTES, caller);
        return;
    }
    size_t usable = blocks_usable_size ? blocks_usable_size(block) - size : 0;
    size_t padding = alignment ? blocks_padding(block, size) : 0;
    heap_allocate_rarely(
        block, size,
        (struct attributes){.alignment = alignment, .usable = usable, .padding = padding}, caller);
}

/* Logs a free that is about to be made, and begins its call. */
INLINE struct call free_begin(const void *block, const struct callee *callee, struct frame caller) {
    struct call call = call_prepare(caller);
    if (likely(block && call.counted))
        heap_free(block, NO_ATTRIBUTES, caller);
    call_enter(callee);
    return call;
}

/* Begins a call that may free `block`, or may fail and leave it as it is. */
INLINE struct call resize_begin(uint32_t heap, const void *block, struct frame caller) {
    struct call call = call_prepare(caller);
    if (block && call.counted)
        heap_begin_resize(heap, block, caller);
    call_enter(&callee_allocator);
    return call;
}

#endif
