/* Continuous profiling: cuts growing traces into intervals, each with a profile of its own. */
#ifndef ANALYZER_LIVE_INTERVALS_H
#define ANALYZER_LIVE_INTERVALS_H

#include <signal.h>

#include "exports/exports.h"

/* The profile's allocations are those made in the interval. Its live blocks are all that were live
 * at the interval's end. */
typedef bool interval_writer(const struct profile *profile, const struct query *query,
                             struct interval interval, GError **error);

/* Calls `write` for each interval of `length` seconds, from the query's --from, or the start, until
 * its --to or the programs' end. Once `signal` is set, the interval that is open is the last. */
bool intervals_follow(char *const *traces, const struct query *query, double length,
                      interval_writer *write, const volatile sig_atomic_t *signal, GError **error);

#endif
