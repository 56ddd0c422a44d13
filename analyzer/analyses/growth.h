/* Finds the lines whose live bytes rise through a run. docs/memory.md states the rule. */
#ifndef ANALYZER_ANALYSES_GROWTH_H
#define ANALYZER_ANALYSES_GROWTH_H

#include "profile/rows.h"

struct growth {
    struct row row;              /* one line in one process */
    double from, to;             /* in seconds since the process began */
    double from_bytes, to_bytes; /* what was live at those moments */
};

static inline double growth_rate(const struct growth *growth) {
    return (growth->to_bytes - growth->from_bytes) / (growth->to - growth->from);
}

/* Returns an array of struct growth, with the greatest rise first. */
GArray *growth_find(const struct profile *profile);

#endif
