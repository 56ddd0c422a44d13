/* A hash table of one heap's live blocks, by address. A replay spends most of its time here.
 *
 * While the blocks are few they lie in sparse slots, which is fastest. Once they are many, the
 * small ones move to replay/districts.h, which takes a fifth of the memory. */
#ifndef ANALYZER_REPLAY_BLOCKS_H
#define ANALYZER_REPLAY_BLOCKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "replay/districts.h"

/* A table that is all zeros is empty. */
struct blocks {
    struct block *slots; /* the address is 0 in an empty one */
    size_t mask;
    size_t count;                /* in the slots and the districts together */
    size_t limit;                /* from this count on, a block cannot simply go into a slot */
    size_t in_districts;         /* how many of the blocks are there */
    struct districts *districts; /* NULL until the blocks have been many */
};

void blocks_deinit(struct blocks *blocks);
void blocks_clear(struct blocks *blocks);

/* Returns the block at that address. The result's address is 0 if there is none. */
struct block blocks_find(const struct blocks *blocks, uint64_t address);

/* Gives each block in turn, and then returns false. `place` must start as 0, and the table must not
 * change meanwhile. */
bool blocks_next(const struct blocks *blocks, uint64_t *place, struct block *block);

/* The part of blocks_put that makes room, or stores a large block among many. */
struct block blocks_put_slowly(struct blocks *blocks, struct block block);

/* Blocks that lie near each other get slots near each other, which spares the cache. */
static inline size_t blocks_home(const struct blocks *blocks, uint64_t address) {
    return (((address >> 10) * 0x9e3779b97f4a7c15U >> 32) + (address >> 4 & 63)) & blocks->mask;
}

__attribute__((always_inline)) static inline void blocks_prefetch(const struct blocks *blocks,
                                                                  uint64_t address) {
    if (blocks->districts)
        districts_prefetch(blocks->districts, address);
    else if (blocks->slots)
        __builtin_prefetch(&blocks->slots[blocks_home(blocks, address)]);
}

static inline struct block *blocks_probe(const struct blocks *blocks, uint64_t address) {
    size_t index = blocks_home(blocks, address);
    while (blocks->slots[index].address && blocks->slots[index].address != address)
        index = (index + 1) & blocks->mask;
    return &blocks->slots[index];
}

static inline struct block blocks_put_in_slot(struct blocks *blocks, struct block block) {
    struct block *slot = blocks_probe(blocks, block.address), replaced = *slot;
    blocks->count += !replaced.address;
    *slot = block;
    return replaced;
}

__attribute__((always_inline)) static inline struct block
blocks_take_from_slot(struct blocks *blocks, uint64_t address) {
    struct block *slot = blocks->slots ? blocks_probe(blocks, address) : NULL;
    if (!slot || !slot->address)
        return (struct block){0};
    struct block taken = *slot;
    size_t hole = (size_t)(slot - blocks->slots), mask = blocks->mask;
    for (size_t at = (hole + 1) & mask; blocks->slots[at].address; at = (at + 1) & mask) {
        if (((at - blocks_home(blocks, blocks->slots[at].address)) & mask) >=
            ((at - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[at];
            hole = at;
        }
    }
    blocks->slots[hole].address = 0;
    blocks->count--;
    return taken;
}

/* Stores the block. Returns the block that it replaces, whose address is 0 if there was none. */
__attribute__((always_inline)) static inline struct block blocks_put(struct blocks *blocks,
                                                                     struct block block) {
    if (G_LIKELY(blocks->count < blocks->limit))
        return blocks_put_in_slot(blocks, block);
    if (!blocks->districts || !districts_can_hold(&block) || !block.address)
        return blocks_put_slowly(blocks, block);
    struct block small = block, replaced;
    if (G_UNLIKELY(districts_put(blocks->districts, &small, &replaced)))
        return replaced;
    blocks->count++;
    blocks->in_districts++;
    return blocks_take_from_slot(blocks, block.address); /* a large block may have been there */
}

/* Removes and returns the block at that address. The result's address is 0 if there is none. */
__attribute__((always_inline)) static inline struct block blocks_take(struct blocks *blocks,
                                                                      uint64_t address) {
    struct block taken = blocks_take_from_slot(blocks, address);
    if (G_LIKELY(taken.address || !blocks->in_districts))
        return taken;
    struct block small = districts_take(blocks->districts, address);
    blocks->count -= small.address != 0;
    blocks->in_districts -= small.address != 0;
    return small;
}

#endif
