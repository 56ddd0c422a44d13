/* Holds very many small blocks by address, in about 16 bytes each.
 *
 * A district is 64 KiB of the address space. Each has a hash table of its own, so a slot needs only
 * the low bits of an address, and growing never copies more than one district's blocks. */
#ifndef ANALYZER_REPLAY_DISTRICTS_H
#define ANALYZER_REPLAY_DISTRICTS_H

#include <stdbool.h>
#include <stddef.h>

#include "replay/block.h"

struct districts;

struct districts *districts_new(void);
void districts_free(struct districts *districts);

static inline bool districts_can_hold(const struct block *block) {
    return block->size < UINT16_MAX - 1;
}

/* Stores the block. If it replaces another, this sets `*replaced` and returns true. */
bool districts_put(struct districts *districts, const struct block *block, struct block *replaced);

/* As the functions of the same names in replay/blocks.h. */
struct block districts_take(struct districts *districts, uint64_t address);
struct block districts_find(const struct districts *districts, uint64_t address);
void districts_prefetch(const struct districts *districts, uint64_t address);
bool districts_next(const struct districts *districts, uint64_t *place, struct block *block);

#endif
