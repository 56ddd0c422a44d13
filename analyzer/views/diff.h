/* What changed between two profiles. */
#ifndef ANALYZER_VIEWS_DIFF_H
#define ANALYZER_VIEWS_DIFF_H

#include "analyses/changes.h"
#include "views/json.h"

void view_diff(const struct comparison *comparison, const struct query *query,
               const char *const titles[SIDES]);

/* Just the first `limit` rows; or as "rows" in an open object. */
void diff_print_rows(const struct comparison *comparison, size_t limit);
void diff_put_rows(struct json *json, const struct comparison *comparison, size_t limit);

/* Those, with the totals and the notes. */
void diff_put_all(struct json *json, const struct comparison *comparison, size_t limit);

#endif
