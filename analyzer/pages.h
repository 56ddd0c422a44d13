/* Large tables are mostly waited for in page faults and in misses of the TLB. */
#ifndef ANALYZER_PAGES_H
#define ANALYZER_PAGES_H

#include <stdint.h>
#include <sys/mman.h>

/* A hint, best given before the memory is touched. */
static inline void pages_make_huge(void *memory, size_t size) {
    enum { PAGE = 4096, WORTHWHILE = 4 << 20 };
    size_t before = (uintptr_t)memory % PAGE;
    if (size >= WORTHWHILE)
        madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}

#endif
