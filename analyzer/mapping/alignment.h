/* The alignment of each site's blocks: what was asked for, what IR assumes, and what they got. */
#ifndef ANALYZER_MAPPING_ALIGNMENT_H
#define ANALYZER_MAPPING_ALIGNMENT_H

#include "ir/ir.h"
#include "profile/rows.h"

enum fulfilment { GUARANTEED, BY_LUCK, MISSED };

/* An alignment that is not known is 0. */
struct aligned_row {
    struct row row;
    uint64_t requested;
    uint64_t assumed;      /* the greatest */
    uint64_t least, usual; /* at least half got `usual` or more */
    double large_below_32, large_below_64;
    double below_required;
    bool below_assumed;
    enum fulfilment fulfilment;
};

/* With a `required` alignment, only the rows that are not sure to get it. Those with something
 * wrong come first. The profile must be by alignment, and have all frames. */
GArray *alignment_rows(const struct profile *profile, const struct query *query,
                       const struct ir *ir, uint64_t required, GError **error);

#endif
