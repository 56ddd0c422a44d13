/* A profile over time, in a fixed number of steps however long the run was; and how large and how
 * long-lived its blocks were. Processes are placed by their wall clocks. */
#ifndef ANALYZER_ANALYSES_HISTORY_H
#define ANALYZER_ANALYSES_HISTORY_H

#include "profile/rows.h"

enum { HISTORY_STEPS = 240, TOP_ROWS = 6, SIZE_BINS = 14 };

/* After the top sites come all others of the program's, and then the other phases. */
enum { SERIES_OTHERS = TOP_ROWS, SERIES_FOLDED, SERIES_COUNT };

/* In between: under 10 ms, and then up to ten times as long in each. */
enum { LIFE_SHORTEST, LIFE_LONGEST = 5, LIFE_UNFREED, LIFE_BINS };

struct region_span {
    const char *path;
    double begin, end;
};

struct history {
    double seconds;
    bool is_cumulative; /* frees are not known, so the series are of all bytes allocated so far */
    GArray *top_rows;   /* of struct row: the top ones */
    /* For each step, as they were when their sum was greatest. */
    double series[HISTORY_STEPS][SERIES_COUNT], resident[HISTORY_STEPS];
    GArray *regions;         /* the outermost; entries less than a step apart are one span */
    double sizes[SIZE_BINS]; /* up to 16 bytes, and then up to four times as many in each */
    double lifetimes[LIFE_BINS];
};

/* The query must have kept the cells. NULL after an error. */
struct history *history_new(const struct profile *profile, const struct query *query,
                            GError **error);
void history_free(struct history *history);

#endif
