/* The state of a replay, which replayer.c sets up and play.c changes. */
#ifndef ANALYZER_REPLAY_REPLAYER_H
#define ANALYZER_REPLAY_REPLAYER_H

#include "replay/blocks.h"
#include "replay/replay.h"

struct level {
    uint64_t live, peak;
};

struct heap_state {
    unsigned flags;
    bool wanted, by_size;
    bool is_timed; /* its blocks belong to the timing macros that are running */
    struct heap_totals totals;
    uint64_t sample_bytes;
    uint32_t uncounted_type; /* a type that the runtime's own counter leaves out, or UINT32_MAX */
    /* `usual` or `on_request`, which it counts towards even if it is not wanted. */
    struct level *level;
    struct blocks blocks;
    GTree *ranges;
    struct collected *collected; /* see replay/collected.h; usually NULL */
};

struct thread_state {
    uint64_t last_address; /* its last allocation in a wanted heap */
    uint64_t resized_from; /* while it is in realloc: 1 + the size of the old block */
    bool wanted, freed_range;
};

struct replayer {
    const struct query *query;
    const struct catalog *catalog;
    bool has_teardown, infers;
    GArray *cells;
    GHashTable *uses, *mappings;
    GHashTable *cell_numbers; /* struct cell_key to 1 + its index */
    uint32_t *recent_cells;   /* by node: 1 + the index of the cell that it was last seen in */
    uint32_t *plain_cells;    /* as recent_cells, for plain events; NULL if the fast path is off */
    /* A cache in front of cell_numbers, for nodes that several threads take turns at; or NULL. */
    uint32_t *displaced_cells;
    struct heap_state *heaps;
    GArray *from_malloc; /* the ids of the heaps with HEAP_FROM_MALLOC */
    struct thread_state *threads;
    struct nesting *nesting; /* see replay/nesting.h; usually NULL */
    struct regions regions;
    struct schedule_reader schedule;
    uint32_t context_masks[CONTEXT_KINDS];
    uint32_t node_count, heap_count, thread_count; /* each array has one more, for unknown ids */
    uint64_t page_size;                            /* of the traced process */
    uint64_t sample_bytes, from, tracer_ns, live_before_bytes;
    struct tally bystanders;
    /* By address: the last block there that its allocator rounded up. `size` is the rounding, and
     * `thread` the low bits of the block's own size. */
    struct blocks rounded;
    struct level wanted, usual, on_request;
    uint64_t peak_number, last_stamp;
    const struct event *event;
    const struct watcher *watcher;
};

/* What a replay needs beside its query. All zeros is a valid setup. */
struct replayer_setup {
    const GArray *schedule;
    const struct watcher *watcher;
    uint64_t region_entry;
    bool infers; /* events may get nodes that the catalog lacks: see replay/workers.h */
};

void replayer_init(struct replayer *replayer, const struct trace *trace,
                   const struct catalog *catalog, const struct query *query,
                   struct replayer_setup setup);

/* Frees all but the cells, uses, mappings and regions, which a result takes over. */
void replayer_deinit(struct replayer *replayer);

/* Makes room for what the catalog has gained. Returns false if a new record changes what played
 * events meant: a heap has lost its frees, or a thread's new name matters to the filter. */
bool replayer_grow(struct replayer *replayer, const struct trace *trace);

/* Gives cells the real types in place of stand-ins, and empties the array of struct settled_type.
 * Such a cell stays apart from the others with its key. */
void replayer_settle_types(struct replayer *replayer, GArray *settled);

/* Turns the cells' running figures into final ones. Only the cells change. */
void replayer_finish_cells(struct replayer *replayer);

static inline struct cell *cell_at(const struct replayer *replayer, uint32_t index) {
    return &g_array_index(replayer->cells, struct cell, index);
}

/* Saves a cell's share of the last peak. This is done lazily, just before the cell's first change
 * after that peak, so that a new peak does not have to visit every cell. */
static inline void settle_peak(const struct replayer *replayer, struct cell *cell) {
    if (cell->peak_number != replayer->peak_number) {
        cell->peak_number = replayer->peak_number;
        cell->tally.peak_bytes = cell->tally.live_bytes;
    }
}

static inline void note_peak(struct replayer *replayer) {
    if (replayer->wanted.live > replayer->wanted.peak) {
        replayer->wanted.peak = replayer->wanted.live;
        replayer->peak_number++;
    }
}

void play_events(struct replayer *replayer, const struct event *const *events, size_t count);

/* Puts the cell into the table of cells, unless that has its key. */
void play_list_cell(struct replayer *replayer, uint32_t index);

/* Tells the watcher of one effect of the current event. */
void play_show(const struct replayer *replayer, struct occurrence what, uint32_t cell);

/* Counts the free of a block of the current event's heap, which has left that heap's table. */
void play_release(struct replayer *replayer, const struct block *block);

void play_exec(struct replayer *replayer, uint64_t stamp);

#endif
