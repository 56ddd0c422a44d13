/* Follows growing traces, those of new children included, and plays them all up to one moment.
 * Times are seconds since the first trace began. */
#ifndef ANALYZER_LIVE_TAIL_H
#define ANALYZER_LIVE_TAIL_H

#include "loading/followed.h"

struct tail {
    char **paths; /* the traces and folders that were named */
    const struct query *query;
    GPtrArray *members;
    GHashTable *refusals; /* by path: why a trace that was found cannot be followed */
    struct frame_names *names;
    uint64_t start_unix_ns;
    double horizon;  /* the moment up to which events can be played, as of the last tail_read */
    double seconds;  /* the moment up to which they have been */
    bool is_written; /* some process still wrote its trace at the last tail_read */
    bool is_paused;  /* none of those was recording */
    bool has_ended;  /* all programs have ended, and all events are played */
};

/* Opens the traces and reads them, but plays no event. Call tail_deinit even if it fails. */
bool tail_init(struct tail *tail, char *const *paths, const struct query *query, GError **error);
void tail_deinit(struct tail *tail);

/* Looks for new events and new traces, and moves the horizon. */
void tail_read(struct tail *tail);

/* As tail_read, after a wait that lets the horizon reach the moment of this call. */
void tail_read_present(struct tail *tail);

/* Plays up to that moment, or to the horizon if that comes first. A trace whose old events are
 * folded cannot stop among those, so `tail->seconds` may end up greater. */
bool tail_play(struct tail *tail, double seconds, GError **error);

/* The bytes that are live in the query's heaps, under no other filter, and the anonymous bytes that
 * are resident. */
void tail_measure(struct tail *tail, double *live, double *resident);

/* While the mark is on, profiles have only the blocks that were allocated after it was set. */
void tail_mark(struct tail *tail, bool is_on);

/* How often followers have started again. Each time, one of them loses the mark. */
uint64_t tail_restarts(const struct tail *tail);

/* The pid of the first process that was still running at the last tail_read, or 0. */
pid_t tail_running_pid(const struct tail *tail);

/* Returns the profile of what has been played. The same `cell` in the buckets of one process means
 * the same allocations in all of the tail's profiles. */
struct profile *tail_profile(struct tail *tail, GError **error);

/* Parses the argument of --interval. */
bool tail_parse_interval(const char *text, double *seconds, GError **error);

#endif
