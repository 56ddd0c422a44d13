/* Replays a trace while it grows. Each refresh reads only the new chunks, the rings and the new
 * records of the catalog, so its cost does not depend on the events that came before.
 *
 * An event is in the file a moment after its stamp was taken, so the follower stays a little behind
 * the program. If an event still comes too late, or changes after it was played, the follower
 * starts again, from the trace's checkpoint if there is one.
 *
 * loading/followed.h turns a follower's state into a profile. */
#ifndef ANALYZER_REPLAY_FOLLOWER_H
#define ANALYZER_REPLAY_FOLLOWER_H

#include "replay/replay.h"

struct follower;

/* Opens a trace, and starts from its checkpoint if it has one. No event is played yet. The query
 * must outlive the follower. It fails for what only a finished trace can answer: --from, --to,
 * --timed and one entry of a region. No caller is inferred for worker threads. */
struct follower *follower_open(const char *path, const struct query *query, GError **error);
void follower_free(struct follower *follower);

/* Reads what the trace has gained, and returns the stamp up to which it is safe to play. That is
 * UINT64_MAX once the program has ended. The last events before a silence become safe at a later
 * call, at least FOLLOWER_MARGIN_MS after the one that first saw them. */
uint64_t follower_read(struct follower *follower);

enum { FOLLOWER_MARGIN_MS = 100 };

/* Plays the events that have been read and whose stamps are at most `until`. It fails only if the
 * follower has to start from a newer checkpoint, and that cannot answer the query. */
bool follower_play(struct follower *follower, uint64_t until, GError **error);

static inline bool follower_refresh(struct follower *follower, GError **error) {
    return follower_play(follower, follower_read(follower), error);
}

struct follower_status {
    /* These two last until the next read or play. The trace lists only the segments of events that
     * have not been played to their end. */
    struct trace *trace;
    const struct catalog *catalog;
    uint64_t stamp;                  /* of the last event that was played */
    uint64_t latest_stamp;           /* the greatest that has been read */
    uint64_t events;                 /* how many have been played, those in a checkpoint included */
    uint64_t live_bytes, peak_bytes; /* of the query's heaps */
    uint64_t restarts;
    bool has_ended;    /* the program has ended, and all of its events have been played */
    bool has_given_up; /* it was opened ahead of a report, and will play no more */
};

struct follower_status follower_status(struct follower *follower);

/* Returns the result of the events so far. The replay is not disturbed. */
struct replay_result follower_result(struct follower *follower);

/* While the mark is on, results have only the blocks that were allocated since it was last turned
 * on. Their peak is their share of the whole run's. A restart turns the mark off. */
void follower_mark(struct follower *follower, bool is_on);

/* ---- Playing ahead of a report ----
 *
 * Such a follower has no result while the trace grows. Its one result, at the end, is exactly that
 * of a one-shot replay. Where that cannot be, it plays nothing, and only reads the catalog. */

/* Returns NULL if the trace cannot be opened. */
struct follower *follower_open_ahead(const char *path, const struct query *query);

/* Plays a short stretch of the events up to `safe`, which follower_read returned. Returns false if
 * there was nothing to play. */
bool follower_step_ahead(struct follower *follower, uint64_t safe);

/* Plays the rest from the same trace, newly opened, and frees the follower. Returns false if the
 * caller has to replay the trace itself. */
bool follower_finish(struct follower *follower, struct trace *trace, const struct catalog *catalog,
                     progress_function *progress, struct replay_result *result);

#endif
