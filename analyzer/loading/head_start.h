/* Does a report's work on another thread while the program still runs: it replays the run's traces,
 * and looks their sites up. Loading then does only the rest, and makes the same profile as it would
 * have made alone. The program never waits for any of this. */
#ifndef ANALYZER_LOADING_HEAD_START_H
#define ANALYZER_LOADING_HEAD_START_H

#include "loading/merge.h"

struct head_start;

/* Begins to follow the traces that family_by_pattern finds. The query must outlive the head start.
 * If `reports` is false, the replays are only for the cache, and so no site is looked up.
 * Returns NULL if there is no core or memory to spare, or if ALLOCTRACE_FOLLOW is 0. If that is
 * "verbose", head_start_finish says how far it had come. */
struct head_start *head_start_new(const char *pattern, uint64_t run, const struct query *query,
                                  bool reports);

/* Ends the thread. Call it once, before any of the functions below. */
void head_start_stop(struct head_start *head_start);

void head_start_free(struct head_start *head_start);

struct prepared *head_start_prepared(struct head_start *head_start);

/* Sets `replayed->result` as a replay with no schedule, workers or census would, or returns false.
 * Several threads may call it at once, for different traces. */
bool head_start_finish(struct head_start *head_start, struct replayed_trace *replayed,
                       progress_function *progress);

/* Finishes the replays of these traces and stores them in the cache. One that is far from its end
 * is dropped, since nobody has asked to wait for it. */
void head_start_store(struct head_start *head_start, const GPtrArray *paths);

#endif
