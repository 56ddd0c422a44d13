/* Shows Julia's typed code, with a class and the measured allocations beside each statement that
 * matters. */
#ifndef ANALYZER_VIEWS_TYPED_H
#define ANALYZER_VIEWS_TYPED_H

#include "mapping/typed_classes.h"

struct typed_view {
    const struct typed_mapping *mapping;
    const struct query *query;
    bool full;
};

static inline size_t typed_view_count(const struct typed_view *view) {
    return query_rows_shown(view->query, view->mapping->functions->len, SIZE_MAX);
}

/* Says what is wrong with the function's typed code, or returns NULL. The text is interned. */
const char *typed_view_warning(const struct typed_view *view, const struct typed_mapped *function);

/* Says why the profile has no typed code for `code`, a frame or NULL, and how to get it. */
const char *typed_advice(const struct profile *profile, const struct frame *code);

/* There is a view for each of the profile's parts. `profile` is NULL for pasted code. */
void view_typed_text(const struct profile *profile, const struct typed_view *views, size_t count);
void view_typed_json(const struct profile *profile, const struct typed_view *views, size_t count);

#endif
