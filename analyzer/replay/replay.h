/* Plays one trace's events against its heaps. Memory grows with live blocks and distinct cells,
 * never with the number of events. */
#ifndef ANALYZER_REPLAY_REPLAY_H
#define ANALYZER_REPLAY_REPLAY_H

#include "arch/machine.h"
#include "query/query.h"
#include "replay/census.h"
#include "replay/estimates.h"
#include "replay/regions.h"
#include "replay/schedule.h"
#include "replay/trends.h"
#include "replay/workers.h"
#include "trace/catalog.h"

enum { LARGE_BUFFER = 1024 };

struct alignment {
    uint64_t requested : 47;    /* 0 if the call asked for no alignment */
    uint64_t received_bits : 6; /* the address's low zeros, up to those of GREATEST_ALIGNMENT */
    uint64_t size : 11;         /* rounded down to a power of two, up to LARGE_BUFFER */
};

enum exclusion {
    INCLUDED,
    FILTERED_OUT,  /* by thread, region or macro; the block counts only towards the whole peak */
    BEFORE_WINDOW, /* made before --from: the block is no part of the window's peak either */
};

/* The key of a cell, in which the replay sums like allocations. Thread, size, alignment and
 * contexts are 0 unless the query groups by them. */
struct cell_key {
    uint64_t size;
    uint32_t node, heap, type, thread;
    struct alignment alignment;
    uint32_t contexts[CONTEXT_KINDS];
    uint32_t nest; /* see struct period */
    uint8_t phase, is_cpu_sample;
    uint16_t excluded; /* enum exclusion */
};

struct cell {
    struct cell_key key;
    uint64_t peak_number; /* the number of the last peak that tally.peak_bytes is up to date with */
    struct tally tally;
    struct estimate estimate;
    double dropped;       /* the blocks that were live at the last exec */
    uint64_t live_blocks; /* set when the replay ends */
    /* The live blocks that were made since their heap's last collection, and may be garbage. When
     * the replay ends, they are taken out of the live figures. */
    uint64_t uncollected_bytes;
    double uncollected_blocks;
    uint64_t held_bytes, held_blocks; /* what was live at a MARK_TEARDOWN or MARK_FINALIZING */
    bool is_listed;                   /* the replayer's table of cells has its key */
    uint32_t trend;                   /* 1 + its index in the replay's trends, or 0 */
};

/* Returns the number of the cell's blocks that have not been freed. With sampling it is an
 * estimate. */
static inline double cell_unfreed(const struct cell *cell) {
    return cell->estimate.allocations ? cell->estimate.allocations - cell->estimate.frees
                                      : (double)(cell->tally.allocations - cell->tally.frees);
}

/* The anonymous mappings that one stack made, whatever the query's filters. */
struct mmap_usage {
    uint32_t node;
    uint64_t live, most; /* bytes: now, and at their highest */
    bool has_arenas;
};

static inline bool is_arena(const struct catalog *catalog, uint32_t heap, uint32_t type) {
    return heap == HEAP_MMAP &&
           g_strcmp0(CATALOG_GET(catalog->types, struct type, type).name, TRACE_ARENA_TYPE) == 0;
}

struct heap_totals {
    uint64_t passed_over; /* the heap's allocations, if the query does not want the heap */
    /* The allocations that the heap's runtime should have counted too: those of the last program
     * that the process ran, or those of all threads while the chosen entry was open. */
    uint64_t countable;
};

/* The most that glibc adds to a block. */
enum { BLOCK_OVERHEAD = 24 };

/* What a replay took from a checkpoint. All zeros if the trace has none. */
struct folded {
    uint64_t stamp;     /* of the last event in the checkpoint */
    uint64_t surprises; /* see struct bookmark */
    /* Why the query cannot be answered, as an interned text with a remedy. If this is set, the
     * result's figures mean nothing. */
    const char *refusal;
    bool has_merged_threads; /* threads that ended long ago are counted together, as thread 0 */
};

/* The time of that stamp, rounded up so that --from with it lies after the checkpoint. */
double folded_seconds(const struct catalog *catalog, uint64_t stamp);

struct replay_result {
    GArray *cells;
    GHashTable *uses; /* with BY_ALIGNMENT: a set of (cell << 32 | the id of a kernel's argument) */
    struct heap_totals *heaps;  /* by heap */
    uint64_t peak_bytes;        /* of the wanted heaps, within the query's window or region entry */
    uint64_t live_before_bytes; /* in those heaps, when the window began */
    struct tally bystanders;    /* see regions_is_bystander */
    /* The peak of the heaps that are shown by default, and of those shown on request, whatever the
     * query. Each block counts with BLOCK_OVERHEAD, so that resident memory can be compared to
     * these. */
    uint64_t usual_peak_bytes, on_request_peak_bytes;
    uint64_t tracer_ns;
    bool has_teardown; /* the live figures are those of a MARK_TEARDOWN */
    struct regions regions;
    struct trends trends;
    uint64_t last_stamp;
    GHashTable *mappings;  /* struct mmap_usage, by node */
    struct census *census; /* NULL unless one was asked for */
    struct folded folded;
};

/* One effect of an event. `is_free` may be set for an allocation's event, if that replaced a block
 * whose free was not seen. */
struct occurrence {
    const struct event *event;
    uint64_t address, bytes;
    double weight; /* how many blocks it stands for */
    bool is_free;
    bool is_dropped; /* no block came or went: exec discarded the bytes, or another heap has them */
    /* It sums up a stretch of a checkpoint's history, and has `is_dropped`. Then `bytes` is the
     * change of the live bytes, `weight` the allocations, and `allocated` their bytes. */
    bool is_summary;
    uint64_t allocated;
    uint32_t birth; /* the date that the watcher gave the block, or 0 */
};

enum { FIRST_DATE = 1 << 30 };

struct watcher {
    /* Called for each occurrence. `key` is NULL for a mark. Cells first occur in the order of their
     * indices. */
    void (*see)(void *context, const struct occurrence *what, const struct cell_key *key,
                uint32_t cell, const char *region);
    void *context;
    /* In place of a checkpoint's history, it sees the blocks that are live in the checkpoint, as if
     * they were allocated then. The replay's totals and peak then lack the folded events. */
    bool takes_blocks;
    /* If this is set, it gives each new block a date, from FIRST_DATE on. The date takes the place
     * of the block's thread, so the result's counts of temporary blocks mean nothing. Ranges and
     * the blocks of a sample by bytes get no date. */
    uint32_t (*date)(void *context, uint64_t stamp);
};

guint cell_key_hash(gconstpointer key);

static inline gboolean cell_keys_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct cell_key)) == 0;
}

/* Reports progress. An `activity` of NULL means that the work is over. */
typedef void progress_function(const char *activity, double fraction);

bool filters_want_heap(const struct filters *filter, struct heap heap);
bool filters_want_thread(const struct filters *filter, struct thread thread);

/* Values of `census_stamp`, beside the stamp of a moment. */
#define NO_CENSUS 0
#define CENSUS_AT_END UINT64_MAX

/* `schedule`, `workers`, `progress` and `watcher` may be NULL. Several replays may run at once. */
struct replay_result replay(struct trace *trace, const struct catalog *catalog,
                            const GArray *schedule, struct workers *workers,
                            const struct query *query, progress_function *progress,
                            const struct watcher *watcher, uint64_t census_stamp);
void replay_result_deinit(struct replay_result *result);

#endif
