/* Finds the peak of some phases alone. The replay cannot find it, since a stack's phase is known
 * only when its frames have been named. */
#ifndef ANALYZER_LOADING_PHASE_PEAK_H
#define ANALYZER_LOADING_PHASE_PEAK_H

#include "profile/profile.h"

/* Gives each bucket in the query's phases its share of the moment when those phases held most. If
 * other phases had a share of a process's peak, that takes a second pass over its events. The
 * profile must be loaded with `keeps_cells`. */
bool phase_peak_find(struct profile *profile, const struct query *query, GError **error);

#endif
