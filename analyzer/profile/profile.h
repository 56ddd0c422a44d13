/* The profile is the model that every view reads: the allocations and CPU samples that pass the
 * query's filters, from any number of traces, summed in buckets. Texts are interned. */
#ifndef ANALYZER_PROFILE_PROFILE_H
#define ANALYZER_PROFILE_PROFILE_H

#include "profile/collector.h"
#include "profile/jobs.h"
#include "profile/paths.h"
#include "profile/timed.h"
#include "replay/replay.h"
#include "symbols/symbolizer.h"

struct resident_point {
    double seconds;
    uint64_t bytes;
};

/* One run of a garbage collector, or the sum of several that came close together. */
struct collector_pause {
    double start, seconds;
    uint64_t collections, full_collections;
};

/* Figures of memory. A profile has their sums over its processes. */
struct memory {
    uint64_t peak_anonymous, peak_file;
    struct allocator_figures jemalloc;
};

struct process {
    const char *trace, *program, *command, *host;
    uint32_t pid, parent_pid;
    uint64_t run;
    uint32_t rank, ending, status; /* as in a trace's header */
    uint32_t machine, page_size;   /* see arch/machine.h */
    uint64_t start_unix_ns;
    bool shares_pid;    /* another process in the profile has the same pid */
    bool is_named;      /* the user named its trace, which was not only found as a child's */
    bool has_finished;  /* it ended in order, so any interpreter in it has freed its objects */
    bool was_cut_short; /* it was killed, or crashed */
    double seconds;     /* from its start to the last moment in its trace */
    /* Its shares of the profile's memory, whole_peak_bytes and live_before_bytes. */
    struct memory memory;
    uint64_t peak_bytes, live_before_bytes;
    GArray *trends;                 /* what its buckets' `trend` points into */
    double trend_start, trend_step; /* in seconds: the first moment of those, and their distance */
    double folded_seconds;          /* up to this time, the query's events are known only as sums */
    struct collector_work collector;
    /* The rest is for a rerun, and is set only with `keeps_cells`. */
    uint64_t base, size; /* the trace's part of its file */
    GArray *cells, *resident;
    GArray *pauses;          /* of struct collector_pause */
    GArray *schedule;        /* see replay/schedule.h; NULL if no timing macro ran */
    struct workers *workers; /* see replay/workers.h; NULL if nothing is inferred */
};

/* The sum of the allocations, or of the CPU samples, that share a stack and all the members
 * here. */
struct bucket {
    struct counts counts;
    struct sizes sizes;                  /* they mean nothing in a bucket of CPU samples */
    const struct frame *wrapper, *entry; /* see struct resolved_stack */
    const struct trend *trend;           /* NULL if nothing was live at any of its moments */
    uint32_t path, cell;
    uint8_t phase;
    bool cut, collects;
    bool is_explained; /* this and `cause` are for profile/explain.c; call bucket_cause */
    const struct cause *cause;
    const char *heap, *type;
    const struct process *process;
    const struct nest *nest; /* the timing macros that were running; or NULL */
    struct thread thread; /* this and the later members are set only if the query groups by them */
    uint64_t size;
    const char *region;
    const struct job *job;
    struct alignment alignment;
    GSList *uses; /* with BY_ALIGNMENT: each struct argument that its blocks were passed as */
};

/* Adds the bucket's counts to `sum`, unless `*last` says that it was the last to be added. A
 * recursive stack passes the same place several times, and must count there once. */
static inline void bucket_count_once(struct counts *sum, const struct bucket **last,
                                     const struct bucket *bucket) {
    if (*last != bucket)
        counts_add(sum, &bucket->counts);
    *last = bucket;
}

/* The processes of one program that a report gives only a line. */
struct other_program {
    const char *name;
    const char *trace; /* of the first process in their run */
    uint64_t processes;
    struct counts counts;
};

struct profile {
    GPtrArray *processes;
    GPtrArray *other_processes; /* those that loading/programs.h took out */
    GArray *other_programs;     /* of struct other_program, greatest first */
    GArray *buckets, *paths;
    /* What views order by: the query's metric, or CPU time if the query names none and the first
     * trace has only CPU samples. */
    enum metric metric;
    struct counts totals;
    struct counts folded[PHASE_COUNT]; /* what profile_fold_phases took out */
    GHashTable *other_heaps; /* by name: the number of allocations in each heap that was left out */
    struct memory memory;
    uint64_t whole_peak_bytes;  /* of the chosen heaps, in all phases and under no filter */
    uint64_t live_before_bytes; /* when the window of --from began */
    /* What --focus left out, but might match if its stack were whole and named. */
    struct counts unplaced;
    bool has_children;     /* the child processes of the named traces are included */
    uint64_t sample_bytes; /* the greatest interval of any trace that is a sample by bytes, or 0 */
    bool is_blind;         /* in some process another allocator took the calls to malloc */
    bool has_cpu_samples;  /* CPU samples were recorded, and are among the buckets */
    bool has_snapshot;     /* in some process, a snapshot tells what is lost */
    bool has_unjudged_blocks; /* some leaks are newer than their snapshot, or have none */
    bool only_cpu_samples;    /* no trace has allocations */
    uint64_t collector_ns, tracer_ns, unsampled_ns;
    uint64_t lost_events, stacks_verified, stacks_different;
    double cut_allocations;
    GPtrArray *gaps;               /* see profile/gaps.h */
    GPtrArray *notes;              /* all that the reader must be told, the gaps' texts included */
    GPtrArray *ir_texts;           /* of GBytes: what JITs compiled */
    struct typed_code *typed_code; /* see typed/typed.h; never NULL */
    GPtrArray *owned;              /* the memory that buckets and rows point to */
    GPtrArray *bundles;
    GPtrArray *workers;                    /* the struct workers of the traces that have one */
    GHashTable *regions;                   /* by path: how often each region was entered */
    GArray *typed;                         /* of struct typed_source, oldest first */
    const struct typed_source *definition; /* see analyses/definitions.h */
    /* In a part that profile_split made: a bucket that has the part's keys. */
    const struct bucket *part;
    unsigned unshown; /* the traits of frames that are in the paths, but that views leave out */
    struct symbolizer *symbolizer;
    bool borrows_symbolizer; /* see loading/followed.h */
    struct timed *timed;
    struct explainer *explainer;
};

/* The query's folders must outlive the profile. */
struct profile *profile_new(const struct query *query);
void profile_free(struct profile *profile);

/* Drops the buckets that the filters' phases and patterns leave out, and adds up the rest. */
void profile_filter(struct profile *profile, const struct filters *filter, bool folds_phases);

/* Drops the buckets whose path is false in `is_kept`, and adds up the rest. */
void profile_keep_paths(struct profile *profile, const bool *is_kept);

/* Splits the profile into parts, one for each value of the PART_KEYS among `keys`, greatest
 * first. If `keys` has none of those, the one part is the whole. Parts share the profile's
 * memory. */
GPtrArray *profile_split(const struct profile *profile, unsigned keys, enum metric metric);

/* Moves start-up and compilation from the buckets and totals to `folded`. */
void profile_fold_phases(struct profile *profile);

/* Returns the peak that every view's heading shows. It includes the phases that are folded away. */
double profile_peak(const struct profile *profile);

/* True if the profile has figures for the metric. */
bool profile_knows(const struct profile *profile, enum metric metric);

/* Adds a note, unless the profile has it already. Returns its interned text. */
G_GNUC_PRINTF(2, 3) const char *profile_note(struct profile *profile, const char *format, ...);

#endif
