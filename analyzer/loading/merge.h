/* Adds one replayed trace to a profile, naming its frames. */
#ifndef ANALYZER_LOADING_MERGE_H
#define ANALYZER_LOADING_MERGE_H

#include "loading/options.h"
#include "profile/profile.h"
#include "trace/witnesses.h"

struct replayed_trace {
    struct trace *trace;
    const struct bundle *bundle; /* that it is from, or NULL */
    bool is_named;
    struct catalog catalog;
    struct replay_result result;
};

/* What the traces so far have shown of the query's filters. */
struct findings {
    GHashTable *heap_names;
    uint64_t named_entries,
        most_named_entries; /* of the query's region: in all, and in one trace */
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
