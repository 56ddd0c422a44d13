/* The layout of a checkpoint, which every later release must read. It is a list of records, framed
 * as the catalog's are, in the order of their kinds. All fields are varints: a signed one is
 * zigzagged, and a real one is the bits of its IEEE 754 number. A reader skips kinds that it does
 * not know, and fields after those that it knows. */
#ifndef ANALYZER_REPLAY_CHECKPOINT_FORMAT_H
#define ANALYZER_REPLAY_CHECKPOINT_FORMAT_H

#include "replay/replay.h"

enum { CHECKPOINT_VERSION = 1 };

enum saved_kind {
    /* The version; the stamp and stream of the last event; the counts of events, surprises,
     * stand-ins and images; the thread below which others may be merged; the tracer's ns in CPU
     * samples; 1 after a MARK_TEARDOWN; live and peak bytes of the default heaps, of those with
     * their overhead, and of the other heaps with theirs. */
    SAVED_RUN = 1,
    SAVED_STREAM,  /* stream, sequence, events, fingerprint, thread, awaiting, stand-in, types */
    SAVED_THREAD,  /* id, last address, 1 + the old size in a realloc, 1 if it last freed a range */
    SAVED_REGION,  /* context, entries, open entries */
    SAVED_HEAP,    /* id, flags, allocations that no cell has, allocations that a runtime counts */
    SAVED_MAPPING, /* node, live bytes, their most, 1 if they are Python's arenas */
    /* Node, heap, type, thread, region, job, size, phase, enum saved_cell_flag; then
     * SAVED_CELL_SUMS, SAVED_CELL_REALS, and the least size, greatest size and most live bytes.
     * Cells are numbered from 0. */
    SAVED_CELL,
    /* Heap, enum saved_list; then for each block: the signed distance from the last one's address,
     * the size, the cell (or the node, in a heap with HEAP_ON_REQUEST), and the thread (or the real
     * weight of 32 bits, in a sample). A range also has the distance back to its allocation's first
     * piece. */
    SAVED_BLOCKS,
    /* A host's heap, address, size, cell and most lent bytes; a guest's heap, address and bytes,
     * which are 0 in the host's own record. */
    SAVED_LOAN,
    SAVED_CHRONICLE, /* the shift that gives a step's stamps, the step of the peak */
    /* For each cell that changed: its distance from the last one, and the signed changes of its
     * live bytes, uncollected bytes, allocations and bytes. */
    SAVED_STEP,
    SAVED_END,
};

enum saved_cell_flag { SAVED_CPU_SAMPLE = 1, SAVED_FREES_UNKNOWN = 2, SAVED_COLLECTED = 4 };

/* The lists from SAVED_NURSERY on are those of struct collected. */
enum saved_list {
    SAVED_LIVE,
    SAVED_RANGES,
    SAVED_ROUNDED, /* see `rounded` in struct replayer */
    SAVED_NURSERY,
    SAVED_SURVIVORS,
    SAVED_RECENT,
    SAVED_UNDECIDED,
    SAVED_FINALIZED, /* present only after a MARK_FINALIZING */
};

/* The members of struct cell that add up when cells are merged. The order is part of the format. */
/* clang-format off */
#define SAVED_CELL_SUMS(X) \
    X(tally.allocations) X(tally.bytes) X(tally.frees) X(tally.temporary) X(tally.peak_bytes) \
    X(tally.live_bytes) X(tally.sizes.grown) X(tally.sizes.shrunk) X(tally.sizes.replaced) \
    X(tally.rounding_bytes) X(tally.padding_bytes) X(tally.nanoseconds) X(held_bytes) \
    X(held_blocks)
#define SAVED_CELL_REALS(X) \
    X(estimate.allocations) X(estimate.frees) X(estimate.allocations_variance) \
    X(estimate.bytes_variance) X(dropped)
/* clang-format on */

/* Adds the cell to the one with its key in `cells`, or appends it, and returns that one's index.
 * `numbers` maps keys to 1 + their index, and owns the keys. */
uint32_t cells_merge(GArray *cells, GHashTable *numbers, const struct cell *cell);

#endif
