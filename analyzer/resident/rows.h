/* The rows of `resident`: the sites that have live blocks, with what those do to resident memory.
 */
#ifndef ANALYZER_RESIDENT_ROWS_H
#define ANALYZER_RESIDENT_ROWS_H

#include "profile/rows.h"
#include "resident/account.h"

struct resident_row {
    struct row row;
    struct block_figures figures;
    bool knows_pins, knows_pages; /* of all its processes */
};

/* Returns an array of struct resident_row. Those with most pinned and untouched bytes come first.
 */
GArray *resident_rows(const struct profile *profile, unsigned keys,
                      const struct accounts *accounts);

#endif
