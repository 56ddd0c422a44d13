/* Compares the allocations in a trace with the runtimes' own counters. */
#ifndef ANALYZER_LOADING_AUDIT_H
#define ANALYZER_LOADING_AUDIT_H

#include "loading/merge.h"

/* Adds a gap for each counter that differs, over the query's region entry or else over the whole
 * run. The process's buckets must be in the profile, and not filtered yet. */
void audit_check(struct profile *profile, const struct process *process, const struct query *query,
                 const struct replayed_trace *replayed);

#endif
