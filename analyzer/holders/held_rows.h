/* Sums the holdings by a profile's rows: who keeps each row's blocks, and what the row retains. */
#ifndef ANALYZER_HOLDERS_HELD_ROWS_H
#define ANALYZER_HOLDERS_HELD_ROWS_H

#include "holders/holders.h"
#include "profile/rows.h"

/* One root, and the part of a row's blocks whose chains end in it. */
struct holder {
    const struct process_holders *within; /* its process */
    uint32_t root;
    uint64_t bytes, blocks;
    /* The innermost link of the chain that has the most of those bytes, and its enum doubt. */
    uint32_t link, doubts;
    /* The bytes whose chains leave the row's own line by the same link as that one does. */
    uint64_t chain_bytes;
    /* The bytes that have a second root, and the second root that has the most of them. */
    uint64_t shared_bytes;
    uint32_t other_root;
};

struct held_row {
    struct row row;
    guint number;    /* the value that `row_of_bucket` has for its buckets */
    uint64_t bytes;  /* in the snapshot, without what may be a collector's garbage */
    uint64_t blocks; /* the same */
    uint64_t retained_bytes;
    GArray *holders; /* greatest first; never empty */
};

/* Returns the struct held_row of the rows that had live blocks at a snapshot, greatest first. They
 * are ordered by those bytes, or by `metric` if that is another than METRIC_LEAKED. Unless it is
 * NULL, `row_of_bucket` gets each bucket's row, as from rows_gather. */
GArray *held_rows_find(const struct holders *holders, const struct profile *profile, unsigned keys,
                       enum metric metric, guint *row_of_bucket);

#endif
