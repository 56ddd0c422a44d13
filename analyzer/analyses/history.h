/* Works out a profile's memory over time, in a fixed number of steps however long the run was, and
 * the sizes and lifetimes of its blocks. Processes are placed by their wall clocks. */
#ifndef ANALYZER_ANALYSES_HISTORY_H
#define ANALYZER_ANALYSES_HISTORY_H

#include "analyses/slices.h"
#include "profile/rows.h"

enum { HISTORY_STEPS = 240, TOP_ROWS = 6, SIZE_BINS = 14 };

/* Each top row has a series. Then come one for the program's other rows, and one for other
 * phases. */
enum { SERIES_OTHERS = TOP_ROWS, SERIES_FOLDED, SERIES_COUNT };

/* The first bin of lifetimes ends at 10 ms, and each later bin at ten times the one before. */
enum { LIFE_SHORTEST, LIFE_LONGEST = 5, LIFE_UNFREED, LIFE_BINS };

struct region_span {
    const char *path;
    double begin, end;
};

struct history {
    double seconds;
    bool is_cumulative; /* frees are not known, so the series are of all bytes allocated so far */
    GArray *top_rows;   /* of struct row: the lines that have a series of their own */
    /* The bytes of each series at the moment in each step when their sum was greatest, and the
     * resident bytes in each step. */
    double series[HISTORY_STEPS][SERIES_COUNT], resident[HISTORY_STEPS];
    /* Of struct region_span, for outermost regions; entries within a step are merged. */
    GArray *regions;
    GArray *pauses; /* of struct collector_pause; those too close to draw apart are summed */
    /* The first bin ends at 16 bytes, and each later one at four times that. */
    double sizes[SIZE_BINS];
    double lifetimes[LIFE_BINS];
    struct slices slices; /* without the buckets of SERIES_FOLDED */
};

/* The profile must be loaded with `keeps_cells`. Returns NULL after an error. */
struct history *history_new(const struct profile *profile, const struct query *query,
                            GError **error);
void history_free(struct history *history);

#endif
