/* Lets a command look at each process's live blocks while its trace is being merged, when the
 * catalog and the symbolizer are at hand. A command asks for that with `inspect` in its struct
 * load_options. */
#ifndef ANALYZER_LOADING_INSPECTION_H
#define ANALYZER_LOADING_INSPECTION_H

#include "graph/graph.h"
#include "loading/path_builder.h"
#include "profile/profile.h"

#define NO_BUCKET UINT32_MAX

/* All of this lasts only for the call, except the profile and the process. To keep the census or
 * the graph, take a reference. */
struct inspection {
    struct profile *profile;
    const struct process *process;
    const struct query *query;
    struct trace *trace;
    const struct catalog *catalog;
    struct path_builder *builder; /* gives the path of any cell's node, with or without a bucket */
    const struct replay_result *result; /* has the cells */
    /* The last snapshot before the end or --to, and its graph; both NULL if there is none. */
    const struct snapshot *snapshot;
    struct graph *graph;
    struct census *census; /* at that snapshot, or else at the end or --to */
    /* By cell: an index into profile->buckets, or NO_BUCKET if the replay filtered the cell out.
     * Phases, --focus and --ignore drop buckets later, which changes the indices. From then on, a
     * cell's bucket is the one with this `process` and that `cell`. */
    const uint32_t *buckets;
};

#endif
