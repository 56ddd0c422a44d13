/* The causes that NumPy and Numba share. Each family decides which applies, from its own stacks,
 * and these functions word it from the source line. */
#ifndef ANALYZER_CAUSES_ARRAYS_H
#define ANALYZER_CAUSES_ARRAYS_H

#include "causes/evidence.h"
#include "causes/python/terms.h"

/* The line of Python that made an array. */
struct array_site {
    const struct evidence *evidence;
    const struct frame *frame;
    bool is_compiled; /* by Numba */
    bool is_likely;   /* only the line points to the cause, and the stack does not */
    struct statement statement;
};

void array_site_init(struct array_site *site, const struct evidence *evidence,
                     const struct frame *frame, bool is_compiled);

/* Returns the edit of the site's line, with its condition unless that is NULL. */
const char *array_edit(const struct array_site *site, const char *old, const char *new,
                       const char *condition);

/* True if the subscript has a condition among its indices, or a variable that was assigned one. */
bool array_is_masked(const struct array_site *site, const struct term *subscript);

/* Each term below may be NULL, if the line does not show which one allocated. */

const struct cause *array_mask_cause(const struct array_site *site, const struct term *subscript);
const struct cause *array_gather_cause(const struct array_site *site, const struct term *subscript);

/* `method` is "copy", "flatten", "astype", "array", or another function that had to copy. */
const struct cause *array_copy_cause(const struct array_site *site, const char *method);

/* Returns NULL unless the array that is joined grows from one call to the next. */
const struct cause *array_join_cause(const struct array_site *site);

/* Returns NULL unless the statement is `x = x + y`, with any operator that can work in place. */
const struct cause *array_update_cause(const struct array_site *site);

/* For np.zeros and its like. Returns NULL unless one array could have served for all. */
const struct cause *array_scratch_cause(const struct array_site *site);

#endif
