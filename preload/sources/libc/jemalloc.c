/* jemalloc's own API, and what jemalloc says of itself. */
#include <malloc.h>
#include <stdlib.h>

#include "sources/libc/blocks.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/catalog.h"

EXPORT void *mallocx(size_t size, int flags);
EXPORT void *rallocx(void *old, size_t size, int flags);
EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags);
EXPORT void dallocx(void *block, int flags);
EXPORT void sdallocx(void *block, size_t size, int flags);

static struct {
    __typeof__(mallocx) *mallocx;
    __typeof__(rallocx) *rallocx;
    __typeof__(xallocx) *xallocx;
    __typeof__(dallocx) *dallocx;
    __typeof__(sdallocx) *sdallocx;
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
} next;

size_t (*blocks_usable_size)(const void *block);

static size_t alignment_in(int flags) {
    enum { LOG_ALIGNMENT_MASK = 63 };
    return flags & LOG_ALIGNMENT_MASK ? (size_t)1 << (flags & LOG_ALIGNMENT_MASK) : 0;
}

/* Without jemalloc, these hooks are reached only from a constructor that runs before ours, and has
 * found its weak reference to one of them bound. Allocating then fails, and freeing goes to free.
 */

void *mallocx(size_t size, int flags) {
    struct call call = call_begin(CALLER_FRAME);
    void *block = next.mallocx ? next.mallocx(size, flags) : NULL;
    if (call_end(call) && block)
        log_block(block, size, alignment_in(flags), CALLER_FRAME);
    return block;
}

void *rallocx(void *old, size_t size, int flags) {
    struct call call = resize_begin(HEAP_MALLOC, old, CALLER_FRAME);
    void *block = next.rallocx ? next.rallocx(old, size, flags) : NULL;
    if (call_end(call) && block) {
        heap_free_resized(old, NO_ATTRIBUTES, CALLER_FRAME);
        log_block(block, size, alignment_in(flags), CALLER_FRAME);
    }
    return block;
}

/* xallocx resizes in place. If it succeeds, that counts as a realloc to `size` and as much of
 * `extra` as jemalloc gave. */
size_t xallocx(void *block, size_t size, size_t extra, int flags) {
    struct call call = resize_begin(HEAP_MALLOC, block, CALLER_FRAME);
    size_t usable = next.xallocx ? next.xallocx(block, size, extra, flags) : 0;
    if (call_end(call) && usable >= size) {
        heap_free_resized(block, NO_ATTRIBUTES, CALLER_FRAME);
        log_block(block, usable - size < extra ? usable : size + extra, alignment_in(flags),
                  CALLER_FRAME);
    }
    return usable;
}

void dallocx(void *block, int flags) {
    struct call call = free_begin(block, &callee_allocator, CALLER_FRAME);
    next.dallocx ? next.dallocx(block, flags) : free(block);
    call_end(call);
}

void sdallocx(void *block, size_t size, int flags) {
    struct call call = free_begin(block, &callee_allocator, CALLER_FRAME);
    next.sdallocx ? next.sdallocx(block, size, flags) : free(block);
    call_end(call);
}

static void resolve(void) {
    RESOLVE_NEXT(next, mallocx);
    RESOLVE_NEXT(next, rallocx);
    RESOLVE_NEXT(next, xallocx);
    RESOLVE_NEXT(next, dallocx);
    RESOLVE_NEXT(next, sdallocx);
    const struct link_map *allocator = dynamic_find_next("malloc").module;
    next.mallctl = dynamic_find_in(allocator, "mallctl").address;
    if (next.mallctl)
        blocks_usable_size = dynamic_find_in(allocator, "malloc_usable_size").address;
}

static void withdraw_if_unbacked(void) {
    static const char *const names[] = {"mallocx", "rallocx", "xallocx", "dallocx", "sdallocx"};
    hooks_withdraw_unbacked(names, COUNT_OF(names));
}

static bool read_statistic(const char *name, size_t *value) {
    return next.mallctl(name, value, &(size_t){sizeof *value}, NULL, 0) == 0;
}

/* Writes jemalloc's own figures to the trace. A signal handler must not ask jemalloc anything. */
static void report(bool is_abrupt) {
    if (!next.mallctl || is_abrupt)
        return;
    struct call call = call_begin(CALLER_FRAME);
    size_t allocated, active, resident;
    /* Blocks in this thread's cache would count as allocated. A new epoch refreshes the figures. */
    next.mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    next.mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    if (read_statistic("stats.allocated", &allocated) && read_statistic("stats.active", &active) &&
        read_statistic("stats.resident", &resident))
        CATALOG_ADD(RECORD_ALLOCATOR, NUMBER(allocated), NUMBER(active), NUMBER(resident));
    call_end(call);
}

static void capture(void) {
    CAPTURE(next, mallocx);
    CAPTURE(next, rallocx);
    CAPTURE(next, xallocx);
    CAPTURE(next, dallocx);
    CAPTURE(next, sdallocx);
}

const struct source jemalloc_hooks_source = {
    .resolve = resolve, .capture = capture, .prepare = withdraw_if_unbacked, .at_exit = report};
