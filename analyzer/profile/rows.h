/* A profile's entries, grouped by the query's keys. */
#ifndef ANALYZER_ROWS_H
#define ANALYZER_ROWS_H

#include "profile/profile.h"

struct row {
    struct counts counts;
    const struct entry *leader;    /* its greatest entry, which has the row's keys */
    const char *heap, *type;       /* if all its entries agree */
    const struct entry *runner_up; /* the greatest of another type than the leader's, if any */
    bool several_paths;            /* from the charged frame down to the allocator */
    uint64_t inclusive_ns;         /* the CPU time of all stacks that pass through its place */
    const struct entry *last;
};

/* The rows in which `metric` is not 0, greatest first. */
GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric);

/* All rows, in no order. `row_of_entry`, unless it is NULL, gets an index for each entry. */
GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_entry);

/* If the charged frame is a kernel with no lines, the user's line that called it; or NULL. */
const struct frame *entry_caller(const struct profile *profile, const struct entry *entry);

/* Why the entry's allocations happened, where its stack proves that; or NULL. */
const char *entry_cause(const struct profile *profile, const struct entry *entry);

void rows_sort(GArray *rows, enum metric metric);

#endif
