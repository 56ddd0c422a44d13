/* Answers "why": divides the allocations of each line by their cause and its subject. */
#ifndef ANALYZER_ANALYSES_REASONS_H
#define ANALYZER_ANALYSES_REASONS_H

#include "causes/cause.h"
#include "profile/rows.h"

/* The keys of the rows that reasons_rows returns. */
unsigned reasons_keys(const struct query *query);

/* Returns the rows, greatest first. */
GArray *reasons_rows(const struct profile *profile, const struct query *query);

/* Returns the cause of one of those rows, or NULL. Its buckets may differ in their words, as in a
 * size to reserve, so the words are those of the bucket with most bytes. It is likely if it is
 * likely for any of them. */
const struct cause *reasons_cause(const struct profile *profile, const struct row *row);

/* Sums the allocations that have a cause, and those among them whose cause is only likely. */
void reasons_count(const struct profile *profile, double *explained, double *likely);

#endif
