/* A hash table of one heap's live blocks, by address. A replay spends most of its time here. */
#ifndef ANALYZER_REPLAY_BLOCKS_H
#define ANALYZER_REPLAY_BLOCKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The address is 0 in an empty slot. */
struct block {
    uint64_t address, size;
    uint32_t cell;
    union {
        uint32_t thread;
        /* In a sample by bytes, how many blocks this stands for; `size` is their sum. */
        float weight;
    };
};

/* A table that is all zeros is empty. */
struct blocks {
    struct block *slots;
    size_t mask, count, limit;
};

void blocks_deinit(struct blocks *blocks);
void blocks_clear(struct blocks *blocks);
void blocks_grow(struct blocks *blocks);

/* Blocks that lie near each other get slots near each other, which spares the cache. */
static inline size_t blocks_home(const struct blocks *blocks, uint64_t address) {
    return (((address >> 10) * 0x9e3779b97f4a7c15U >> 32) + (address >> 4 & 63)) & blocks->mask;
}

__attribute__((always_inline)) static inline void blocks_prefetch(const struct blocks *blocks,
                                                                  uint64_t address) {
    if (blocks->slots)
        __builtin_prefetch(&blocks->slots[blocks_home(blocks, address)]);
}

static inline struct block *blocks_probe(const struct blocks *blocks, uint64_t address) {
    size_t index = blocks_home(blocks, address);
    while (blocks->slots[index].address && blocks->slots[index].address != address)
        index = (index + 1) & blocks->mask;
    return &blocks->slots[index];
}

/* Stores the block. Returns the block that it replaces, whose address is 0 if there was none. */
static inline struct block blocks_put(struct blocks *blocks, struct block block) {
    if (G_UNLIKELY(blocks->count >= blocks->limit))
        blocks_grow(blocks);
    struct block *slot = blocks_probe(blocks, block.address), replaced = *slot;
    blocks->count += !replaced.address;
    *slot = block;
    return replaced;
}

/* Removes and returns the block at that address. The result's address is 0 if there is none. */
static inline struct block blocks_take(struct blocks *blocks, uint64_t address) {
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

#endif
