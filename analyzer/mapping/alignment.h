/* Works out the alignment of each row's blocks: what they asked for, what IR assumes, and what they
 * got. */
#ifndef ANALYZER_MAPPING_ALIGNMENT_H
#define ANALYZER_MAPPING_ALIGNMENT_H

#include "ir/ir.h"
#include "profile/rows.h"

enum fulfilment { GUARANTEED, BY_LUCK, MISSED };

/* An alignment that is not known is 0. */
struct aligned_row {
    struct row row;
    uint64_t requested;
    uint64_t assumed;      /* the greatest that any code assumes */
    uint64_t least, usual; /* at least half got `usual` or more */
    double large_below_32, large_below_64;
    double below_required;
    bool below_assumed;
    enum fulfilment fulfilment;
};

/* Returns an array of struct aligned_row, with problems first. With a `required` alignment, it has
 * only the rows that are not sure to get that. The profile must be grouped by BY_ALIGNMENT, and
 * loaded with `follows_calls`. */
GArray *alignment_rows(const struct profile *profile, const struct query *query,
                       const struct ir *ir, uint64_t required, GError **error);

#endif
