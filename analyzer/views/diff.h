/* Shows what changed between two profiles. */
#ifndef ANALYZER_VIEWS_DIFF_H
#define ANALYZER_VIEWS_DIFF_H

#include "analyses/changes.h"
#include "views/json.h"

void view_diff(const struct comparison *comparison, const struct query *query,
               const char *const titles[SIDES]);

/* These write only the first `limit` rows: as text, or as "rows" in an open object. */
void diff_print_rows(const struct comparison *comparison, size_t limit);
void diff_put_rows(struct json *json, const struct comparison *comparison, size_t limit);

/* Writes the totals, the notes and the first `limit` rows into an open object. */
void diff_put_all(struct json *json, const struct comparison *comparison, size_t limit);

#endif
