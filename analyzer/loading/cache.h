/* Keeps the results of long replays in $XDG_CACHE_HOME/alloctrace/replays, so that the next query
 * of the same trace plays no events. Frames are still named anew each time, since the program's
 * files may have changed.
 *
 * An entry's name is a hash of all that decides the result: this executable, the trace's file and
 * contents, and what the replay reads of the query. So an entry is never out of date; it only stops
 * being asked for. Whatever goes wrong here is silent, and costs a replay. */
#ifndef ANALYZER_LOADING_CACHE_H
#define ANALYZER_LOADING_CACHE_H

#include "loading/merge.h"

/* False if ALLOCTRACE_CACHE is 0. */
bool cache_is_on(void);

/* Returns the name of the entry for a replay that has no workers and no census; the caller frees
 * it. NULL if the trace is small, damaged or still growing, or if the cache is off. */
char *cache_entry_for(const struct replayed_trace *replayed, const struct query *query);

/* Sets `replayed->result`, or returns false. */
bool cache_read(const char *entry, struct replayed_trace *replayed, const struct query *query);

/* Stores `replayed->result`, and removes the entries that were used longest ago to make room. */
void cache_write(const char *entry, const struct replayed_trace *replayed);

#endif
