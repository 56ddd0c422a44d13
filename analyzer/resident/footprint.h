/* The footprint of a process's heaps: the pages that have held a block at some time. An allocator
 * takes its memory unseen, so this is how its free memory is told from other anonymous memory. */
#ifndef ANALYZER_RESIDENT_FOOTPRINT_H
#define ANALYZER_RESIDENT_FOOTPRINT_H

#include "resident/areas.h"

struct footprint {
    GTree *runs; /* from the start of each run of pages to its end; no two runs touch */
    uint64_t page_size;
    struct area recent; /* a part of some run, which spares most blocks the search */
};

void footprint_init(struct footprint *footprint, uint64_t page_size);
void footprint_deinit(struct footprint *footprint);

/* These add or remove all the pages that the bytes touch. */
void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size);
void footprint_remove(struct footprint *footprint, uint64_t address, uint64_t size);

bool footprint_has(const struct footprint *footprint, uint64_t address);

/* Returns the runs as an array of struct area. */
GArray *footprint_areas(const struct footprint *footprint);

#endif
