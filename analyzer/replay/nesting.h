/* Counts a block once where it lies inside a block of another heap, as a pool's blocks lie in the
 * chunks that the pool took from malloc.
 *
 * The inner block is a guest, and the outer one its host. While a guest lives, its bytes are taken
 * from the host's cell. Only heaps that the query wants take part, so a heap that is shown alone
 * has all of its bytes. */
#ifndef ANALYZER_REPLAY_NESTING_H
#define ANALYZER_REPLAY_NESTING_H

#include "replay/replayer.h"

/* Returns NULL if no block of the query's heaps can lie inside another. */
struct nesting *nesting_new(const struct replayer *replayer);
void nesting_free(struct nesting *nesting);

/* Call the first before the block's own bytes are added to its cell, and the second after they are
 * taken from it. In a heap of ranges, `address` is the start of the piece that lost pages. */
void nesting_add(struct replayer *replayer, uint32_t heap, struct block block);
void nesting_remove(struct replayer *replayer, uint32_t heap, uint64_t address);

#endif
