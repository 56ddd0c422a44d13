/* Adds one replayed trace to a profile, naming its frames. */
#ifndef ANALYZER_LOADING_MERGE_H
#define ANALYZER_LOADING_MERGE_H

#include "loading/options.h"
#include "profile/profile.h"
#include "trace/snapshot.h"
#include "trace/witnesses.h"

struct replayed_trace {
    struct trace *trace;
    const struct bundle *bundle; /* the bundle that the trace is from, or NULL */
    bool is_named;
    struct catalog catalog;
    struct workers *workers; /* NULL if nothing is inferred; the profile owns it */
    GArray *schedule;        /* see replay/schedule.h; may be NULL */
    GPtrArray *snapshots;
    unsigned partial_snapshots;      /* how many more were cut short or damaged */
    const struct snapshot *snapshot; /* the one of them that the query is about, or NULL */
    struct replay_result result;
    bool lacks_inference; /* it has workers, but also a checkpoint */
    bool is_behind;       /* the catalog is far ahead of the events that a follower has played */
    bool has_folded_snapshot; /* the query's snapshot is from before the checkpoint */
};

/* Which of the things that the query names the traces so far have had. */
struct findings {
    GHashTable *heap_names;
    uint64_t named_entries;      /* the entries of the query's region, in all traces */
    uint64_t most_named_entries; /* the most of those in one trace */
    const char *refusal;         /* the first of any trace: see struct folded */
    bool thread_found, region_found, any_cpu_samples, any_allocations;
};

struct merger {
    struct profile *profile;
    const struct query *query;
    struct load_options options;
    progress_function *progress;
    struct findings found;
    struct witnesses *witnesses;
};

void merge(struct merger *merger, const struct replayed_trace *replayed);

#endif
