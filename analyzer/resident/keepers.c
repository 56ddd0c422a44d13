#include "resident/keepers.h"

#include "base/patterns.h"

enum keeper keeper_named(const char *name) {
    static const char *const patterns[KEEPER_COUNT] = {
        [KEEPER_GLIBC] = "*/libc.so*|*/libc-2.*",
        [KEEPER_JEMALLOC] = "jemalloc|*/libjemalloc*",
        [KEEPER_MIMALLOC] = "mimalloc|*/libmimalloc*",
        [KEEPER_TCMALLOC] = "tcmalloc|*/libtcmalloc*",
    };
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++)
        if (patterns[keeper] && patterns_match(patterns[keeper], name))
            return keeper;
    return KEEPER_OTHER;
}

enum { WORD = 8, QUANTUM = 16 };

bool glibc_may_have_mapped(struct area block, uint64_t page_size) {
    enum { USUAL_THRESHOLD = 128 << 10, OVERHEAD = 24 };
    /* The block follows a header of 16 bytes, or starts at the alignment that it asked for. */
    uint64_t offset = block.start % page_size;
    return block.end - block.start + OVERHEAD >= USUAL_THRESHOLD && !(offset & (offset - 1));
}

/* By itself glibc shrinks an arena only from its top, so a block holds all that is below it. */
static struct placement place_in_glibc(struct area block, const struct area *arena,
                                       uint64_t page_size) {
    enum { SMALLEST_CHUNK = 32 };
    uint64_t start = block.start - MIN(block.start, WORD);
    uint64_t size = MAX(round_up(block.end - start, QUANTUM), SMALLEST_CHUNK);
    struct area chunk = {start, start + size}, pages = area_pages(chunk, page_size);
    return arena ? (struct placement){chunk, {arena->start, pages.end}}
                 : (struct placement){pages, pages};
}

/* jemalloc and mimalloc have four classes for each doubling of the size. */
static uint64_t size_class(uint64_t size) {
    if (size <= WORD)
        return WORD;
    return round_up(size, MAX(QUANTUM, (uint64_t)1 << g_bit_storage(size - 1) >> 3));
}

/* jemalloc keeps the small blocks of one class in slabs, each of the fewest pages that leave no
 * byte over. So only one page before a block can be the start of its slab. */
static struct placement place_in_jemalloc(struct area block, uint64_t page_size) {
    enum { SMALL_PAGES = 4 };
    uint64_t class = size_class(block.end - block.start);
    struct area taken = {block.start, block.start + class}, pages = area_pages(taken, page_size);
    if (class >= SMALL_PAGES * page_size)
        return (struct placement){pages, pages};
    uint64_t slab_pages = class / MIN(class & -class, page_size);
    for (uint64_t i = 0, start = pages.start; i < slab_pages && start; i++, start -= page_size)
        if ((block.start - start) % class == 0)
            return (struct placement){taken, {start, start + slab_pages * page_size}};
    return (struct placement){taken, pages};
}

/* mimalloc keeps small blocks in pages of 64 KiB, and medium ones in pages of 512 KiB. Only the
 * first kind is aligned to its size in all versions. */
static struct placement place_in_mimalloc(struct area block, uint64_t page_size) {
    enum { SMALL_BLOCK = 8 << 10, SMALL_PAGE = 64 << 10, MEDIUM_BLOCK = 64 << 10 };
    uint64_t size = block.end - block.start;
    struct area taken = {block.start,
                         block.start + (size > MEDIUM_BLOCK ? size : size_class(size))};
    return (struct placement){taken,
                              area_pages(taken, size > SMALL_BLOCK ? page_size : SMALL_PAGE)};
}

struct placement keeper_place(enum keeper keeper, struct area block, const struct area *around,
                              uint64_t page_size) {
    enum { JULIA_PAGE = 16 << 10, TCMALLOC_PAGE = 8 << 10 };
    switch (keeper) {
    case KEEPER_GLIBC:
        return place_in_glibc(block, around, page_size);
    case KEEPER_JEMALLOC:
        return place_in_jemalloc(block, page_size);
    case KEEPER_MIMALLOC:
    case KEEPER_FREE_THREADED:
        return place_in_mimalloc(block, page_size);
    case KEEPER_TCMALLOC:
        return (struct placement){block, area_pages(block, MAX(page_size, TCMALLOC_PAGE))};
    case KEEPER_PYTHON: /* It unmaps an arena only when all of it is free. */
        return (struct placement){{block.start, round_up(block.end, QUANTUM)},
                                  around ? *around : block};
    case KEEPER_JULIA: /* The recorded sizes are those of its classes already. */
        return (struct placement){block, area_pages(block, MAX(page_size, JULIA_PAGE))};
    default:
        return (struct placement){block, area_pages(block, page_size)};
    }
}
