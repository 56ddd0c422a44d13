/* The model behind `top`: the latest profile of a growing trace, how fast its figures change, and
 * its memory over time. What it keeps does not grow with the length of the run. */
#ifndef ANALYZER_LIVE_WATCH_H
#define ANALYZER_LIVE_WATCH_H

#include "analyses/readings.h"
#include "live/tail.h"

/* The seconds that rates usually look back. */
#define WATCH_WINDOW 10.0

/* Live bytes, and then three rates per second: of live bytes, allocations and allocated bytes. */
enum figure { FIGURE_LIVE, FIGURE_GROWTH, FIGURE_ALLOCATIONS, FIGURE_BYTES, FIGURE_COUNT };

struct figures {
    double values[FIGURE_COUNT];
    bool frees_unknown;
};

/* Memory at one moment, in bytes. */
struct level {
    double seconds, live, resident;
};

struct watch {
    const struct query *query;
    struct tail tail;
    struct profile *profile; /* each refresh replaces it */
    double seconds;          /* the moment of the profile, counted from the program's start */
    double resident;
    bool has_ended; /* no process writes the trace any more, and all of it has been read */
    bool is_behind; /* the last refresh ran out of time before the end of the trace */
    bool is_paused;
    struct figures totals;
    GArray *levels; /* of struct level, oldest first */

    double window;   /* how many seconds the rates should look back */
    double span;     /* how many they do */
    GQueue readings; /* of struct reading, oldest first; the rates count from the oldest */
    /* An empty reading at the moment of the mark, after which alone blocks count; or NULL. */
    struct reading *mark;
    uint64_t restarts_at_mark;
    bool has_lost_mark; /* the replay had to start again, which removed the mark */
};

/* Reads what the traces hold so far. With a `window` of 0, each refresh gives the rates since the
 * one before. Call watch_deinit even if it fails. */
bool watch_init(struct watch *watch, char *const *traces, const struct query *query, double window,
                GError **error);
void watch_deinit(struct watch *watch);

/* Reads what has been added. With `is_hurried` it stops early, if there is much, and sets
 * `is_behind`. After an error the watch stays as it was. */
bool watch_refresh(struct watch *watch, bool is_hurried, GError **error);

/* Sets the mark at the present, or removes it. A watch that is behind marks the moment that it has
 * reached. This too replaces the profile. */
bool watch_set_mark(struct watch *watch, bool is_set, GError **error);

/* Adds the figures of one of the profile's buckets to `sum`. */
void watch_add_figures(const struct watch *watch, const struct bucket *bucket, struct figures *sum);

#endif
