#include "base/pages.h"

#include <sys/mman.h>

#include "base/sys.h"

/* Ranges beyond this many are not listed. A thread takes two or three. */
enum { MAX_RANGES = 1 << 14 };

static struct page_range ranges[MAX_RANGES]; /* a slot is free if its start is 0 */
static size_t slots_used;                    /* no later slot was ever taken */
static uint64_t bytes_in_use;
static bool avoids_locking;

static void use_slots(size_t count) {
    size_t used = LOAD(slots_used);
    while (used < count && !__atomic_compare_exchange_n(&slots_used, &used, count, false,
                                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        continue;
}

void pages_adopt(uintptr_t start, uintptr_t end) {
    for (struct page_range *range = ranges; range < ranges + MAX_RANGES; range++) {
        uintptr_t free_slot = 0;
        if (!LOAD(range->start) &&
            __atomic_compare_exchange_n(&range->start, &free_slot, start & -(uintptr_t)PAGE_BYTES,
                                        false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
            STORE(range->end, (end + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES);
            use_slots((size_t)(range + 1 - ranges));
            return;
        }
    }
}

struct page_range pages_next_own(uintptr_t address) {
    struct page_range lowest = {UINTPTR_MAX, UINTPTR_MAX};
    for (size_t i = 0; i < LOAD(slots_used); i++) {
        struct page_range range = {LOAD(ranges[i].start), LOAD(ranges[i].end)};
        if (range.start && range.end > address && range.start < lowest.start)
            lowest = range;
    }
    return lowest;
}

void pages_each_own(void (*visit)(struct page_range range, void *context), void *context) {
    for (size_t i = 0; i < LOAD(slots_used); i++) {
        struct page_range range = {LOAD(ranges[i].start), LOAD(ranges[i].end)};
        if (range.start && range.end)
            visit(range, context);
    }
}

void pages_avoid_locking(void) { STORE(avoids_locking, true); }

/* Under MCL_FUTURE every new mapping is locked, but an unlocked one stays so when it grows. In this
 * way the tracer borrows only one page of the program's allowance, and only for a moment. */
static long map_unlocked(size_t size, int flags, int fd, uint64_t offset) {
    long page = SYS(SYS_mmap, NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, offset);
    if (page < 0)
        return page;
    SYS(SYS_munlock, page, PAGE_BYTES);
    long pages = SYS(SYS_mremap, page, PAGE_BYTES, size, MREMAP_MAYMOVE);
    if (pages < 0)
        SYS(SYS_munmap, page, PAGE_BYTES);
    return pages;
}

static long map(size_t size, int flags, int fd, uint64_t offset) {
    long pages = LOAD(avoids_locking)
                     ? map_unlocked(size, flags, fd, offset)
                     : SYS(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    if (pages >= 0)
        pages_adopt((uintptr_t)pages, (uintptr_t)pages + size);
    return pages;
}

static void unmap(void *pages, size_t size) {
    for (struct page_range *range = ranges; range < ranges + LOAD(slots_used); range++) {
        if (LOAD(range->start) == (uintptr_t)pages) {
            STORE(range->end, 0);
            STORE(range->start, 0);
            break;
        }
    }
    SYS(SYS_munmap, pages, size);
}

void *pages_map(size_t size) {
    long pages = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages < 0)
        return NULL;
    if (size >= HUGE_PAGE_BYTES)
        SYS(SYS_madvise, pages, size, MADV_HUGEPAGE);
    ADD(bytes_in_use, size);
    return (void *)pages;
}

void pages_unmap(void *pages, size_t size) {
    unmap(pages, size);
    ADD(bytes_in_use, -size);
}

void pages_retire(void *pages, size_t size) {
    SYS(SYS_madvise, pages, size, MADV_DONTNEED);
    ADD(bytes_in_use, -size);
}

uint64_t pages_in_use(void) { return LOAD(bytes_in_use); }

void *pages_map_stack(size_t size) {
    long guard = map(PAGE_BYTES + size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (guard < 0)
        return NULL;
    SYS(SYS_mprotect, guard, PAGE_BYTES, PROT_NONE);
    return (void *)(guard + PAGE_BYTES);
}

long pages_map_file(int fd, uint64_t offset, size_t size) {
    return map(size, MAP_SHARED, fd, offset);
}

void pages_unmap_file(void *pages, size_t size) { unmap(pages, size); }
