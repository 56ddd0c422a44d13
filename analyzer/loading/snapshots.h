/* Brings a trace's snapshot into the profile: what is lost, and what a command wants to inspect. */
#ifndef ANALYZER_LOADING_SNAPSHOTS_H
#define ANALYZER_LOADING_SNAPSHOTS_H

#include "loading/inspection.h"
#include "loading/merge.h"

/* The `census_stamp` with which the trace must be replayed. */
uint64_t snapshots_census_stamp(const struct catalog *catalog, const struct query *query,
                                bool is_inspected);

/* The process's buckets must be the profile's last, from `first_bucket` on. */
void snapshots_merge(struct merger *merger, const struct process *process,
                     const struct replayed_trace *replayed, struct path_builder *builder,
                     guint first_bucket);

#endif
