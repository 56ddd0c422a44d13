/* Brings a trace's snapshot into the profile: what is lost, and what a command wants to inspect. */
#ifndef ANALYZER_LOADING_SNAPSHOTS_H
#define ANALYZER_LOADING_SNAPSHOTS_H

#include "loading/inspection.h"
#include "loading/merge.h"

/* Reads the trace's snapshots, and chooses the last one of the program that runs at the end or at
 * --to. The catalog must have been read. */
void snapshots_choose(struct replayed_trace *replayed, const struct query *query);

/* The `census_stamp` with which the trace must be replayed. */
uint64_t snapshots_census_stamp(const struct replayed_trace *replayed, bool is_inspected);

/* Call it after the replay. That of one entry of a region follows no block from outside the entry,
 * so this adds those to its census, by another replay. */
void snapshots_complete_census(struct replayed_trace *replayed, const struct query *query);

/* The process's buckets must be the profile's last, from `first_bucket` on. */
void snapshots_merge(struct merger *merger, const struct process *process,
                     const struct replayed_trace *replayed, struct path_builder *builder,
                     guint first_bucket);

#endif
