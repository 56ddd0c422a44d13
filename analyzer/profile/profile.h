/* The one table that every view reads: the allocations that pass the query's filters, from any
 * number of traces. Texts are interned. */
#ifndef ANALYZER_PROFILE_PROFILE_H
#define ANALYZER_PROFILE_PROFILE_H

#include "profile/paths.h"
#include "replay/replay.h"
#include "symbols/symbolizer.h"

struct resident_point {
    double seconds;
    uint64_t bytes;
};

struct process {
    const char *trace, *program, *command, *host;
    uint32_t pid;
    uint32_t rank, ending, status; /* as in a trace's header */
    uint32_t machine, page_size;   /* see arch/machine.h */
    uint64_t start_unix_ns;
    bool shares_pid;   /* with another in the profile */
    bool is_named;     /* and not only found as a child */
    bool has_finished; /* its interpreter, if it has one, has let go of its objects */
    double seconds;    /* from its start to the last that its trace tells */
    /* If the query keeps cells: */
    uint64_t base, size; /* in the file */
    GArray *cells, *resident;
};

/* The compilation of a function, inside that of another or of none. */
struct job {
    const char *name;
    const struct job *outer;
};

/* Allocations, or else CPU samples. */
struct bucket {
    struct counts counts;
    const struct frame *wrapper; /* see struct resolved_stack */
    uint32_t path, cell;
    uint8_t phase;
    bool cut, collects;
    const char *heap, *type;
    const struct process *process;
    struct thread thread; /* these only if the query groups by them */
    uint64_t size;
    const char *region;
    const struct job *job;
    struct alignment alignment;
    GSList *uses; /* with the alignment: the struct argument of each kernel that got its blocks */
};

/* Adds the bucket's counts to `sum`, unless `*last` says that it was the last to be added. A
 * recursive stack passes the same place several times, and must count there once. */
static inline void bucket_count_once(struct counts *sum, const struct bucket **last,
                                     const struct bucket *bucket) {
    if (*last != bucket)
        counts_add(sum, &bucket->counts);
    *last = bucket;
}

/* Summed over the processes. */
struct memory {
    uint64_t peak_anonymous, peak_file;
    struct allocator_figures jemalloc;
};

struct profile {
    GPtrArray *processes;
    GArray *buckets, *paths;
    /* What views order by: the query's metric, or CPU time if the query names none and the first
     * trace has only CPU samples. */
    enum metric metric;
    struct counts totals;
    struct counts folded[PHASE_COUNT]; /* what profile_fold_phases took out */
    GHashTable *other_heaps; /* the name of each that was not asked for: its allocations */
    struct memory memory;
    uint64_t whole_peak_bytes;  /* of the chosen heaps, in all phases and under no filter */
    uint64_t live_before_bytes; /* when the window of --from began */
    struct counts unplaced;     /* what --focus left out, though it lacks names or frames */
    bool has_children;          /* the query takes in the processes that its traces started */
    uint64_t sample_bytes;      /* the greatest of any trace */
    bool is_blind;              /* in some process another allocator took the calls */
    bool has_cpu_samples;       /* among the entries, if any were taken */
    bool only_cpu_samples;      /* no trace has allocations */
    uint64_t collector_ns, tracer_ns, unsampled_ns;
    uint64_t lost_events, stacks_verified, stacks_different;
    double cut_allocations;
    GPtrArray *gaps;     /* see profile/gaps.h */
    GPtrArray *notes;    /* all that the reader must be told, the gaps' texts included */
    GPtrArray *ir_texts; /* of GBytes: what JITs compiled */
    GPtrArray *owned;    /* what the entries point to */
    GPtrArray *bundles;
    GHashTable *regions;                   /* by path: the number of its entries */
    GArray *typed;                         /* of struct typed_source, oldest first */
    const struct typed_source *definition; /* see analyses/definitions.h */
    const struct bucket *part;             /* in one of profile_split's: an entry with its keys */
    unsigned unshown; /* the traits of frames that are in the paths only for their calls */
    struct symbolizer *symbolizer;
};

/* The query's folders must outlive the profile. */
struct profile *profile_new(const struct query *query);
void profile_free(struct profile *profile);

/* Drops the entries that the query's phases and patterns leave out, and adds up the rest. */
void profile_filter(struct profile *profile, const struct filters *filter, bool folds_phases);

/* Views of the profile, one for each region, thread or process among `keys`, greatest first. With
 * none of those keys there is one, of the whole. */
GPtrArray *profile_split(const struct profile *profile, unsigned keys, enum metric metric);

/* Leaves the program's own phase in the entries and totals. */
void profile_fold_phases(struct profile *profile);

/* The peak that every view heads its figures with. Phases that are only folded away count. */
double profile_peak(const struct profile *profile);

/* Whether its entries say anything of that. */
bool profile_knows(const struct profile *profile, enum metric metric);

/* Returns the note. */
G_GNUC_PRINTF(2, 3) const char *profile_note(struct profile *profile, const char *format, ...);

#endif
