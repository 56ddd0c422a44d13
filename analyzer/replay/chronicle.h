/* A chronicle is a coarse history of every cell, for a run whose end is not known yet. It divides
 * the time so far into equal steps, and holds what changed in each. When there are too many steps,
 * neighbours are joined, so its size does not grow with time. */
#ifndef ANALYZER_REPLAY_CHRONICLE_H
#define ANALYZER_REPLAY_CHRONICLE_H

#include "replay/replayer.h"

enum { CHRONICLE_MOST_STEPS = 256, CHRONICLE_FIRST_SHIFT = 14, CHRONICLE_LAST_SHIFT = 54 };

/* How one cell's figures changed. A fall wraps around. */
struct cell_change {
    uint32_t cell;
    uint64_t live_bytes, uncollected_bytes, allocations, bytes;
};

struct chronicle {
    uint64_t first; /* the stamp at which the first step begins */
    unsigned shift; /* a step lasts 1 << shift stamps */
    /* For each finished step, an array of struct cell_change, in the order of the cells. */
    GPtrArray *steps;
    GArray *sums;       /* of struct cell_change, by cell: the sum of all steps */
    uint32_t peak_step; /* the step in which the peak was reached */
    uint64_t peak_number;
};

struct chronicle *chronicle_new(uint64_t first);
void chronicle_free(struct chronicle *chronicle);

/* The stamp at which the current step ends. */
uint64_t chronicle_next(const struct chronicle *chronicle);

/* Finishes the steps that end by `stamp`. The cells' uncollected figures must be up to date. */
void chronicle_pass(struct chronicle *chronicle, const struct replayer *replayer, uint64_t stamp);

/* The step of the peak, which may be the current one. */
uint32_t chronicle_peak_step(const struct chronicle *chronicle, const struct replayer *replayer);

/* Sorts an array of struct cell_change by cell, and adds up the changes of the same cell. */
void changes_join(GArray *changes);

/* Appends a finished step, and takes the array over. */
void chronicle_add_step(struct chronicle *chronicle, GArray *changes);

/* Notes the trends' moments up to the stamp `until`, each from the nearest end of a step. */
void chronicle_fill_trends(const struct chronicle *chronicle, struct trends *trends, GArray *cells,
                           uint64_t until);

/* Shows the history up to the cells' present state to the replayer's watcher, as summaries. */
void chronicle_show(const struct chronicle *chronicle, struct replayer *replayer);

#endif
