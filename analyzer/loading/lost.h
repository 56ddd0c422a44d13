/* Counts what a process has lost in its buckets, and says where that answer falls short. */
#ifndef ANALYZER_LOADING_LOST_H
#define ANALYZER_LOADING_LOST_H

#include "loading/inspection.h"

/* Builds the graph of the inspection's snapshot, and counts its verdicts. Returns NULL, with a gap,
 * if the snapshot cannot be used. */
struct graph *lost_count(const struct inspection *inspection);

/* Adds a gap for the processes that have no snapshot, if others have one. Call it once all are
 * merged. */
void lost_check_processes(struct profile *profile, const struct query *query);

/* Returns why the profile cannot tell what is lost, with the remedy; or NULL if it can. */
const char *lost_doubt(const struct profile *profile, const struct query *query);

#endif
