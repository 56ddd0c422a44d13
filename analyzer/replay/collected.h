/* Plays the deaths in a heap that a garbage collector frees.
 *
 * Most pooled blocks die at their first collection, so they never enter the heap's table. They wait
 * in an array, the nursery, and a MARK_SWEEP moves only the survivors to the table. Blocks from
 * malloc are in the table from the start, and die by an ordinary free of the malloc heap. */
#ifndef ANALYZER_REPLAY_COLLECTED_H
#define ANALYZER_REPLAY_COLLECTED_H

#include "replay/replayer.h"

struct collected {
    struct block *nursery;
    size_t count, capacity;
    size_t listed;           /* how many of the nursery's first blocks are in the table too */
    size_t summed;           /* how many of the nursery's first blocks are in `sums` */
    GArray *sums;            /* by cell: the bytes and the number of its summed blocks */
    struct blocks survivors; /* the addresses that the next sweep spares */
    /* The live blocks from malloc that were made since the last sweep, and those that were made
     * before it, while its collection is not over yet. */
    struct blocks recent, undecided;
    bool is_finalizing; /* see MARK_FINALIZING */
    GArray
        *finalized; /* of struct block: survivors that were freed since then, but count as live */
};

/* Returns NULL unless a heap with these flags is a collected one whose deaths are known. */
struct collected *collected_new(unsigned flags);
void collected_free(struct collected *collected);

void collected_grow_nursery(struct collected *collected);

static inline void collected_add_pooled(struct collected *collected, struct block block) {
    if (G_UNLIKELY(collected->count == collected->capacity))
        collected_grow_nursery(collected);
    collected->nursery[collected->count++] = block;
}

/* Lets the pooled block survive the next sweep. `collected` may be NULL. */
static inline void collected_spare(struct collected *collected, uint64_t address) {
    if (collected && address)
        blocks_put(&collected->survivors, (struct block){address});
}

/* Plays the current event, which is a MARK_SWEEP, a MARK_COLLECTED or a MARK_FINALIZING. */
void collected_play_mark(struct replayer *replayer);

/* Plays the free of a block that its heap does not have. If that is the malloc heap, the block may
 * be in one with HEAP_FROM_MALLOC. */
void collected_play_free(struct replayer *replayer, const struct event *event);

/* Puts the nurseries' blocks into their heaps' tables too, for a reader that wants every block that
 * is not known to be dead. The replay may go on afterwards. */
void collected_list_young(struct replayer *replayer);

/* Brings the cells' uncollected figures up to date. */
void collected_count_unjudged(struct replayer *replayer);

#endif
