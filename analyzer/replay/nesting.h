/* Counts a block once where it lies inside a block of another heap, as a pool's blocks lie in the
 * chunks that the pool took from malloc.
 *
 * The inner block is a guest, and the outer one its host. While a guest lives, its bytes are taken
 * from the host's cell. Only heaps that the query wants take part, so a heap that is shown alone
 * has all of its bytes. */
#ifndef ANALYZER_REPLAY_NESTING_H
#define ANALYZER_REPLAY_NESTING_H

#include "replay/replayer.h"

/* Brings the replayer's nesting up to its heaps. It stays NULL while no block of the query's heaps
 * can lie inside another. */
void nesting_grow(struct replayer *replayer);
void nesting_free(struct nesting *nesting);

/* Call the first before the block's own bytes are added to its cell, and the second after they are
 * taken from it. In a heap of ranges, `address` is the start of the piece that lost pages. */
void nesting_add(struct replayer *replayer, uint32_t heap, struct block block);
void nesting_remove(struct replayer *replayer, uint32_t heap, uint64_t address);

/* ---- For checkpoints ---- */

/* A live host that has lent bytes at some time, or a guest of such a host. */
struct loan {
    uint32_t host_heap, guest_heap;
    struct block host;
    uint64_t most_lent;
    uint64_t guest_address, guest_bytes; /* both are 0 in the host's own entry */
};

/* Returns an array of struct loan, with the hosts before the guests. */
GArray *nesting_list(const struct replayer *replayer);

/* Takes in an entry of that list. No cell changes. Returns false if the heaps cannot nest so. */
bool nesting_restore(struct replayer *replayer, const struct loan *loan);

/* Lets hosts lend to the live blocks of carved heaps, in place of that list. */
void nesting_add_guests(struct replayer *replayer);

#endif
