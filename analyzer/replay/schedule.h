/* A schedule tells the replay which of Julia's timing macros were running at each stamp. The macros
 * count what all threads allocate, so the stamp alone decides whether an event is theirs. */
#ifndef ANALYZER_REPLAY_SCHEDULE_H
#define ANALYZER_REPLAY_SCHEDULE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The only heap that the macros count. */
#define TIMED_HEAP "julia"

/* A schedule is an array of these, oldest first. Each holds for the events after its stamp. */
struct period {
    uint64_t stamp;
    uint32_t nest;  /* the running macros, as profile/timed.h numbers them; 0 for none */
    bool is_chosen; /* --timed names one of them */
};

struct schedule_reader {
    const GArray *schedule; /* NULL if no macro ran */
    guint next;
    struct period now;
};

/* Returns the period of a stamp, which must be no earlier than that of the last call. */
static inline struct period schedule_at(struct schedule_reader *reader, uint64_t stamp) {
    while (reader->schedule && reader->next < reader->schedule->len &&
           g_array_index(reader->schedule, struct period, reader->next).stamp < stamp)
        reader->now = g_array_index(reader->schedule, struct period, reader->next++);
    return reader->now;
}

#endif
