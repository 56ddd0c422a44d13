/* Notes each cell's live bytes at evenly spaced moments of a replay, so that growth can be found
 * with no second pass and no work for each event. */
#ifndef ANALYZER_REPLAY_TRENDS_H
#define ANALYZER_REPLAY_TRENDS_H

#include "trace/catalog.h"

enum { TREND_STEPS = 20 };

/* Live bytes at the start of the first step, and at the end of each. */
struct trend {
    float levels[TREND_STEPS + 1];
};

struct trends {
    GArray *all;          /* of struct trend, for the cells that had live bytes at some moment */
    uint64_t first, step; /* in stamps */
    unsigned moments;     /* how many have been noted */
};

/* Spreads the moments from `from` to `to`, or to the trace's end if that comes first. */
void trends_init(struct trends *trends, const struct trace *trace, const struct catalog *catalog,
                 uint64_t from, uint64_t to);

void trends_init_between(struct trends *trends, uint64_t first, uint64_t last);

/* The stamp of the next moment to note; UINT64_MAX after the last. */
static inline uint64_t trends_next(const struct trends *trends) {
    return trends->step && trends->moments <= TREND_STEPS
               ? trends->first + trends->moments * trends->step
               : UINT64_MAX;
}

/* Notes the moments up to `stamp`, and sets `trend` in each struct cell that has live bytes. */
void trends_pass(struct trends *trends, GArray *cells, uint64_t stamp);

/* Sets the cell's level at the moments from `first` on that have been noted. */
struct cell;
void trends_set(struct trends *trends, struct cell *cell, unsigned first, uint64_t level);

#endif
