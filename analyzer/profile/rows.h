/* Groups a profile's buckets into rows, by the query's keys. */
#ifndef ANALYZER_PROFILE_ROWS_H
#define ANALYZER_PROFILE_ROWS_H

#include "profile/profile.h"

/* A link in the list of a row's buckets. */
struct member {
    const struct bucket *bucket;
    const struct member *next;
};

struct row {
    struct counts counts;
    const struct bucket *leader; /* its greatest bucket, which has the row's keys */
    const char *heap, *type;     /* NULL unless all its buckets agree */
    const struct member *members;
    enum metric metric;    /* by which the leader was chosen */
    uint64_t inclusive_ns; /* the CPU time of all stacks that pass through its place */
    const struct bucket *last;
};

/* The buckets of a row that have the same cause. */
struct cause_share {
    const char *cause; /* its name; NULL for the buckets whose cause is not known */
    bool is_likely;    /* it is not proved for some of them */
    struct counts counts;
    GPtrArray *buckets; /* greatest first */
};

/* Divides a row by cause, into an array of struct cause_share, greatest first. It divides the row's
 * allocations, or its CPU samples if it has no allocations. */
GArray *row_shares(const struct profile *profile, const struct row *row);

/* Returns the rows in which `metric` is not 0, greatest first. */
GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric);

/* Returns all rows, in no order. Unless it is NULL, `row_of_bucket` gets each bucket's row. */
GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_bucket);

/* If the charged frame is a kernel with no lines, returns the user's line that called it; or
 * NULL. */
const struct frame *bucket_caller(const struct profile *profile, const struct bucket *bucket);

void rows_sort(GArray *rows, enum metric metric);

#endif
