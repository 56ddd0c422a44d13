/* Compares two profiles. Their rows are paired by names that hold across rebuilds and runs. */
#ifndef ANALYZER_ANALYSES_CHANGES_H
#define ANALYZER_ANALYSES_CHANGES_H

#include "profile/rows.h"

enum side { OLD, NEW, SIDES };

/* A row has no leader on the side where it is missing. */
struct change {
    struct row rows[SIDES];
};

struct comparison {
    const struct profile *profiles[SIDES];
    unsigned keys;
    enum metric metric;
    GArray *changes; /* the rows that differ, greatest difference first */
    guint unchanged;
};

/* Makes a package the user's own in both profiles if it is so in either. Otherwise an installed
 * package and its copy under development would be charged to different frames. */
void changes_share_own_packages(struct profile *const profiles[SIDES]);

void comparison_init(struct comparison *comparison, const struct profile *old,
                     const struct profile *new, unsigned keys, enum metric metric);
void comparison_deinit(struct comparison *comparison);

/* Returns the interned name of the frame's function, without the numbers that a compiler added. */
const char *changes_name(const struct frame *frame);

/* Returns the side whose row is used to describe the change. */
static inline enum side change_side(const struct change *change) {
    return change->rows[NEW].leader ? NEW : OLD;
}

/* Returns "grew", "shrank", "came" or "went". */
const char *change_kind(const struct change *change, enum metric metric);

#endif
