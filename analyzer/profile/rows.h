/* A profile's entries, grouped by the query's keys. */
#ifndef ANALYZER_PROFILE_ROWS_H
#define ANALYZER_PROFILE_ROWS_H

#include "profile/profile.h"

/* A link in the list of a row's entries. */
struct member {
    const struct bucket *bucket;
    const struct member *next;
};

struct row {
    struct counts counts;
    const struct bucket *leader; /* its greatest entry, which has the row's keys */
    const char *heap, *type;     /* if all its entries agree */
    const struct member *members;
    enum metric metric;    /* by which the leader was chosen */
    uint64_t inclusive_ns; /* the CPU time of all stacks that pass through its place */
    const struct bucket *last;
};

/* Those of a row's entries that have one cause. */
struct cause_share {
    const char *cause; /* NULL for the entries whose cause is not proved */
    struct counts counts;
    GPtrArray *buckets; /* greatest first */
};

/* The shares of a row, greatest first. Allocations count where it has any, or else CPU samples. */
GArray *row_shares(const struct profile *profile, const struct row *row);

/* The rows in which `metric` is not 0, greatest first. */
GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric);

/* All rows, in no order. `row_of_entry`, unless it is NULL, gets an index for each entry. */
GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_bucket);

/* If the charged frame is a kernel with no lines, the user's line that called it; or NULL. */
const struct frame *bucket_caller(const struct profile *profile, const struct bucket *bucket);

void rows_sort(GArray *rows, enum metric metric);

#endif
