/* Anonymous mappings, as a heap of their own. Those that an allocator makes for its blocks are
 * nested in its call, and so are not counted. */
#include <stdarg.h>
#include <sys/mman.h>

#include "sources/libc/blocks.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"

#ifndef MREMAP_DONTUNMAP /* old headers lack it */
#define MREMAP_DONTUNMAP 4
#endif

/* Unmapping this much may end a peak of resident memory, which is sampled first. */
enum { LARGE_MAPPING = 16 << 20 };

static struct {
    __typeof__(mmap) *mmap;
    __typeof__(mremap) *mremap;
    __typeof__(munmap) *munmap;
} next;

static struct attributes range_of(size_t length) {
    return (struct attributes){.heap = HEAP_MMAP, .length = length};
}

static void *traced_mmap(void *address, size_t length, int protection, int flags, int fd,
                         off_t offset) {
    if (capture_is_from_libc(RETURN_ADDRESS))
        return next.mmap(address, length, protection, flags, fd, offset);
    bool replaces = flags & MAP_FIXED;
    bool is_probed = self.callee == &callee_probe;
    struct call call = resize_begin(HEAP_MMAP, replaces ? address : NULL, CALLER_FRAME);
    if (is_probed) /* an allocator that maps its memory does not depend on another allocator */
        call.outer = &callee_probe;
    void *pages = next.mmap(address, length, protection, flags, fd, offset);
    if (!call_end(call) || pages == MAP_FAILED)
        return pages;
    if (protection & PROT_EXEC && !(flags & MAP_ANONYMOUS))
        upcalls.code_mapped(fd);
    if (replaces)
        heap_free_afterwards(pages, range_of(length), CALLER_FRAME);
    if (flags & MAP_ANONYMOUS)
        heap_allocate_rarely(pages, length, range_of(0), CALLER_FRAME);
    return pages;
}

static int traced_munmap(void *pages, size_t length) {
    if (capture_is_from_libc(RETURN_ADDRESS))
        return next.munmap(pages, length);
    struct call call = resize_begin(HEAP_MMAP, pages, CALLER_FRAME);
    if (length >= LARGE_MAPPING && call.counted)
        resident_sample(false);
    int result = next.munmap(pages, length);
    if (call_end(call) && result == 0)
        heap_free_afterwards(pages, range_of(length), CALLER_FRAME);
    return result;
}

/* The tracer does not know whether the old pages were anonymous. So the new mapping counts only if
 * the analyzer finds the old one in the heap. */
static void *traced_mremap(void *old, size_t old_length, size_t length, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (capture_is_from_libc(RETURN_ADDRESS))
        return next.mremap(old, old_length, length, flags, wanted);
    struct call call = resize_begin(HEAP_MMAP, old, CALLER_FRAME);
    void *pages = next.mremap(old, old_length, length, flags, wanted);
    if (!call_end(call) || pages == MAP_FAILED)
        return pages;
    heap_free_afterwards(old, range_of(flags & MREMAP_DONTUNMAP ? 0 : old_length), CALLER_FRAME);
    heap_allocate_rarely(pages, length, (struct attributes){.heap = HEAP_MMAP, .moved = true},
                         CALLER_FRAME);
    return pages;
}

EXPORT __typeof__(mmap) mmap __attribute__((alias("traced_mmap")));
EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("traced_mmap")));
EXPORT __typeof__(munmap) munmap __attribute__((alias("traced_munmap")));
EXPORT __typeof__(mremap) mremap __attribute__((alias("traced_mremap")));

static void resolve(void) {
    RESOLVE_NEXT(next, mmap);
    RESOLVE_NEXT(next, mremap);
    RESOLVE_NEXT(next, munmap);
}

static void install(void) {
    const struct hook hooks[] = {{"mmap", traced_mmap},
                                 {"mmap64", traced_mmap},
                                 {"munmap", traced_munmap},
                                 {"mremap", traced_mremap}};
    hooks_divert_if_next(hooks, COUNT_OF(hooks));
}

static void capture(void) {
    CAPTURE(next, mmap);
    CAPTURE(next, mremap);
    CAPTURE(next, munmap);
}

const struct source mmap_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install};
