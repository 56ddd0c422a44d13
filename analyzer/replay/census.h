/* A census lists the blocks that were live at one moment of a replay, in all heaps and under no
 * filter, sorted by address. It needs no snapshot. */
#ifndef ANALYZER_REPLAY_CENSUS_H
#define ANALYZER_REPLAY_CENSUS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* An index that names no block. */
#define NO_BLOCK UINT32_MAX

/* A block, or what is left in one piece of a mapping that was partly unmapped. */
struct live_block {
    uint64_t address;
    uint64_t size : 63;          /* as it was asked for, also in a sample by bytes */
    uint64_t is_freed_later : 1; /* the program freed it between the census and the replay's end */
    /* An index into the replay's cells, whose key has the block's heap, stack and type. If the
     * query does not want the heap, the cell is FILTERED_OUT, and has no type and no figures. */
    uint32_t cell;
    float weight; /* how many blocks it stands for: 1, unless the trace is a sample by bytes */
};

/* A block may lie inside a block of another heap, as a pool's blocks lie in a block from malloc or
 * in a mapping. The inner one is a guest, and the outer one its host. A host comes before its
 * guests. */
struct census {
    uint64_t stamp; /* the moment; UINT64_MAX for the replay's end, which may be --to */
    uint32_t count;
    struct live_block *blocks;
    uint32_t *hosts;     /* read it with census_host; NULL if no block has one */
    uint64_t *signposts; /* private: some of the addresses, to speed up census_find */
};

/* A census is reference-counted, so that a command can keep it after its trace has been merged. */
struct census *census_ref(struct census *census);
void census_unref(struct census *census);

/* The innermost block that contains the address, or NO_BLOCK. An empty block contains its own
 * address. */
uint32_t census_find(const struct census *census, uint64_t address);

/* The same, looking only at `block`, which may be NO_BLOCK, and at its hosts. */
uint32_t census_enclosing(const struct census *census, uint32_t block, uint64_t address);

/* The first block that begins at or after the address; census->count if none does. */
uint32_t census_first_from(const struct census *census, uint64_t address);

/* The innermost other block that contains this one's address, or NO_BLOCK. */
static inline uint32_t census_host(const struct census *census, uint32_t block) {
    return census->hosts ? census->hosts[block] : NO_BLOCK;
}

static inline bool live_block_contains(const struct live_block *block, uint64_t address) {
    return address - block->address < MAX((uint64_t)block->size, 1);
}

/* ---- For replay.c ---- */

struct replayer;

/* Copies the blocks that are live now. */
struct census *census_take(struct replayer *replayer, uint64_t stamp);

/* Marks the blocks that have been freed since, and gives every block a cell. Call it at the
 * replay's end, after the last change to the cells. */
void census_settle(struct census *census, struct replayer *replayer, bool has_later_events);

/* Sorts and indexes the blocks. Sorting takes memory, so call it once the replayer is gone. */
void census_index(struct census *census);

#endif
