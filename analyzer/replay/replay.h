/* Plays one trace's events against its heaps. Memory grows with live blocks and distinct cells,
 * never with the number of events. */
#ifndef ANALYZER_REPLAY_REPLAY_H
#define ANALYZER_REPLAY_REPLAY_H

#include "arch/machine.h"
#include "query/query.h"
#include "replay/estimates.h"
#include "replay/regions.h"
#include "trace/catalog.h"

enum { LARGE_BUFFER = 1024 };

struct alignment {
    uint64_t requested : 47;    /* 0 if none was */
    uint64_t received_bits : 6; /* the address's low zeros, up to those of GREATEST_ALIGNMENT */
    uint64_t size : 11;         /* rounded down to a power of two, up to LARGE_BUFFER */
};

enum exclusion {
    INCLUDED,
    FILTERED_OUT,  /* by thread or region: the block counts only towards the whole's peak */
    BEFORE_WINDOW, /* made before --from: the block is no part of the window's peak either */
};

/* What tells allocations apart. Thread, size, alignment and contexts are 0 unless the query groups
 * by them. */
struct cell_key {
    uint64_t size;
    uint32_t node, heap, type, thread;
    struct alignment alignment;
    uint32_t contexts[CONTEXT_KINDS];
    uint16_t phase, is_cpu_sample;
    uint32_t excluded; /* enum exclusion */
};

struct cell {
    struct cell_key key;
    uint64_t peak_number; /* of the last peak that tally.peak_bytes takes account of */
    struct tally tally;
    struct estimate estimate;
    double dropped;       /* the blocks that were live at the last exec */
    uint64_t live_blocks; /* set when the replay ends */
};

/* The number of its blocks that have not been freed; in a sample, an estimate. */
static inline double cell_unfreed(const struct cell *cell) {
    return cell->estimate.allocations ? cell->estimate.allocations - cell->estimate.frees
                                      : (double)(cell->tally.allocations - cell->tally.frees);
}

/* The anonymous mappings that one stack made, whatever the query's filters. */
struct mmap_usage {
    uint32_t node;
    uint64_t live, most; /* bytes: now, and at their highest */
};

struct heap_totals {
    uint64_t passed_over; /* its allocations, if the query does not want the heap */
    /* The allocations that its runtime's own counter should have: those of the last program that
     * the process ran, or those of all threads while the query's entry was open. */
    uint64_t countable;
};

/* The most that glibc adds to a block. */
enum { BLOCK_OVERHEAD = 24 };

struct replay_result {
    GArray *cells;
    GHashTable *uses; /* by alignment: a set of cell << 32 | the id of a kernel's argument */
    struct heap_totals *heaps;  /* by heap */
    uint64_t peak_bytes;        /* of the heaps that the query wants, in its window or entry */
    uint64_t live_before_bytes; /* in those heaps, when the window began */
    struct tally bystanders;    /* see regions_is_bystander */
    /* Whatever the query: the peak of the heaps that totals usually cover, and of the others. Each
     * block is taken with BLOCK_OVERHEAD, so these are what resident memory can be compared to. */
    uint64_t usual_peak_bytes, on_request_peak_bytes;
    uint64_t tracer_ns;
    struct regions regions;
    uint64_t last_stamp;
    GHashTable *mappings; /* struct mmap_usage, by node */
};

/* An event as the replay took it. A free may come with the event that replaced its block. */
struct occurrence {
    const struct event *event;
    uint64_t address, bytes;
    double weight; /* the blocks that it stands for */
    bool is_free;
    bool is_dropped; /* by exec, and not freed */
};

struct watcher {
    /* `key` is NULL for a mark. A cell's first occurrence comes before that of the next. */
    void (*see)(void *context, const struct occurrence *what, const struct cell_key *key,
                uint32_t cell, const char *region);
    void *context;
};

guint cell_key_hash(gconstpointer key);

static inline gboolean cell_keys_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct cell_key)) == 0;
}

/* With no activity, the work is over. */
typedef void progress_function(const char *activity, double fraction);

bool filters_want_heap(const struct filters *filter, struct heap heap);
bool filters_want_thread(const struct filters *filter, struct thread thread);

/* `progress` and `watcher` may be NULL. Several may run at once. */
struct replay_result replay(struct trace *trace, const struct catalog *catalog,
                            const struct query *query, progress_function *progress,
                            const struct watcher *watcher);
void replay_result_deinit(struct replay_result *result);

#endif
