/* Holds the live blocks of a heap in which any whole pages of a block may be freed, as with
 * munmap. */
#ifndef ANALYZER_REPLAY_RANGES_H
#define ANALYZER_REPLAY_RANGES_H

#include "replay/blocks.h"

/* Called when `bytes` of `block` are freed. `last` is true if nothing of the allocation is left. */
typedef void range_freed(void *context, const struct block *block, uint64_t bytes, bool last);

GTree *ranges_new(void);

/* Adds a block, which must not overlap a live one. */
void ranges_put(GTree *ranges, struct block block);

void ranges_release(GTree *ranges, uint64_t address, uint64_t size, uint64_t page_size,
                    range_freed *freed, void *context);

/* The live piece around the address, or NULL. */
const struct block *ranges_find(GTree *ranges, uint64_t address);

static inline bool ranges_contain(GTree *ranges, uint64_t address) {
    return ranges_find(ranges, address) != NULL;
}

/* A live piece, and the address of the first piece of the same allocation. */
struct listed_range {
    struct block block;
    uint64_t first;
};

/* Returns an array of struct listed_range, by address. */
GArray *ranges_list(GTree *ranges);

/* Takes in an entry of that list. Returns false unless it lies after all pieces so far. */
bool ranges_restore(GTree *ranges, struct listed_range range);

#endif
