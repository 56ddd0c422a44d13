/* Finds the entries of Julia's timing macros in a trace, and what they counted. */
#ifndef ANALYZER_LOADING_TIMED_H
#define ANALYZER_LOADING_TIMED_H

#include "profile/profile.h"

/* Adds the trace's macros to the profile, and returns the schedule for its replay (see
 * replay/schedule.h). The profile's symbolizer must have begun the trace. */
GArray *timed_load(struct profile *profile, const struct filters *filter,
                   const struct catalog *catalog);

/* Names the macros, and sums the buckets of each by phase. Call it when all traces are merged, and
 * before any bucket is dropped. Fails if --timed names no macro. */
bool timed_conclude(struct profile *profile, const struct filters *filter, GError **error);

/* Applies --per-entry to the macros that --timed names. */
void timed_divide(struct profile *profile, const struct filters *filter);

#endif
