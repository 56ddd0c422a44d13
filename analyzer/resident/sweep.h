/* Goes through a process's addresses once, from the lowest, and gives each resident byte to one
 * part. Free bytes are also charged to the live block that keeps them from being given back. */
#ifndef ANALYZER_RESIDENT_SWEEP_H
#define ANALYZER_RESIDENT_SWEEP_H

#include "resident/keepers.h"

enum memory_part {
    MEMORY_LIVE,
    MEMORY_ROUNDING,
    MEMORY_FREE,
    MEMORY_PYTHON,
    MEMORY_JULIA,
    MEMORY_MAPPINGS,
    MEMORY_STACKS,
    MEMORY_CODE,
    MEMORY_DATA,
    MEMORY_FILES,
    MEMORY_TRACER,
    MEMORY_REMAINDER,
    MEMORY_PARTS
};

/* What some live blocks do to resident memory. */
struct block_figures {
    uint64_t blocks;
    uint64_t resident, untouched; /* bytes of the blocks themselves */
    uint64_t pinned;              /* bytes of free memory that they hold */
};

/* The free bytes in one keeper's pages. */
struct free_figures {
    uint64_t pinned;
    uint64_t whole_pages;  /* the part of `pinned` in pages that have no live byte */
    uint64_t loose;        /* no live block holds these */
    uint64_t loose_in_brk; /* the part of `loose` in the heap that brk grows */
};

/* What malloc_trim gives back at least, of glibc's figures. It leaves the top of a thread's arena.
 */
static inline uint64_t trimmable_bytes(const struct free_figures *figures) {
    return figures->whole_pages + figures->loose_in_brk;
}

struct swept_block {
    struct area area;
    struct placement placement;
    enum keeper keeper;
    struct block_figures *figures;
};

/* The caller sets the first group of members, and leaves the rest zero. */
struct sweep {
    /* The resident pages. A label is the part that they count in if nothing else claims them. If
     * this is NULL, the bytes of live blocks, what they hold, and Python's arenas are taken to be
     * resident, and nothing else is. */
    const GArray *resident;
    const GArray *footprint;
    const GArray *mappings; /* the live ranges of the mmap heap; a label is a part */
    enum keeper malloc_keeper;
    uint64_t page_size;

    uint64_t parts[MEMORY_PARTS];
    struct free_figures free[KEEPER_COUNT];
    uint64_t large;   /* the live bytes in blocks so large that they may well be untouched */
    uint64_t vacated; /* without `resident`: the free bytes of the footprint that no block holds */

    uint64_t at;             /* all below this address is counted */
    GArray *open;            /* the blocks around `at`, outermost first */
    struct swept_block last; /* the outermost block that ended last; its figures may be NULL */
};

/* Adds a live block, and counts in its figures. Blocks must come in the order of their addresses,
 * and one that lies in another after that one. `keeper` does not hold for a block that lies in a
 * runtime's pages. */
void sweep_add(struct sweep *sweep, struct area block, enum keeper keeper,
               struct block_figures *figures);

/* Counts what is above the last block. Only then are the figures complete. */
void sweep_finish(struct sweep *sweep);

#endif
