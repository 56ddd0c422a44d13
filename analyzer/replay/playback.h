/* Feeds a replayer with events, and plays the moments between them. A one-shot replay, a follower
 * and the making of a checkpoint each drive one playback. */
#ifndef ANALYZER_REPLAY_PLAYBACK_H
#define ANALYZER_REPLAY_PLAYBACK_H

#include "replay/chronicle.h"
#include "replay/replayer.h"

/* The moments, other than events, at which something happens: an exec, the window's edges, the
 * census, and those of the trends. */
struct timeline {
    const GArray *images;
    guint next_image;
    uint64_t from, to, next;
    bool begun;
    struct trends trends;
    struct chronicle *chronicle; /* NULL unless the run's end is not known yet */
    uint64_t census_stamp;
    struct census *census;
    bool has_events_after_census;
};

/* A playback points into itself, and so must not be moved. */
struct playback {
    struct replayer replayer;
    struct timeline timeline;
    struct bookmark bookmark; /* not kept up by a one-shot replay of a trace with no checkpoint */
    struct folded folded;
    uint32_t merged_below; /* threads with lower ids may have been counted together, as thread 0 */
};

/* With `is_open_ended`, a chronicle takes the place of the trends. */
void playback_init(struct playback *playback, const struct trace *trace,
                   const struct catalog *catalog, const struct query *query,
                   struct replayer_setup setup, bool is_open_ended);

/* Plays all that the reader has, and frees it. `inference` and `progress` may be NULL. */
void playback_read(struct playback *playback, struct event_reader *reader,
                   struct inference *inference, progress_function *progress);

/* The frontier of a running program's trace. A realloc that began over a second ago is taken to
 * have failed, since a failed one logs no free either. */
struct frontier playback_frontier(const struct trace *trace, const struct catalog *catalog);

/* Plays the execs up to the stamp, which need no event after them. */
void playback_pass_execs(struct playback *playback, uint64_t stamp);

/* Returns the result of an open-ended playback so far, and leaves the playback as it is. */
struct replay_result playback_peek(const struct playback *playback, const struct trace *trace);

/* Returns the result, and frees the rest. */
struct replay_result playback_finish(struct playback *playback);
void playback_deinit(struct playback *playback);

#endif
