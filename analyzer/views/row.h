/* Describes a row in words. The caller frees returned texts. */
#ifndef ANALYZER_VIEWS_ROW_H
#define ANALYZER_VIEWS_ROW_H

#include "profile/rows.h"

/* The charged frame, or NULL. */
const struct frame *row_frame(const struct profile *profile, const struct row *row);

char *row_where(const struct profile *profile, unsigned keys, const struct row *row);

/* The row's types and causes. Where it has several causes, each comes with its own figure. */
char *row_what(const struct profile *profile, unsigned keys, const struct row *row);

/* As row_what, but with no types and outer calls, and only the words that fit `width` columns. */
char *row_what_briefly(const struct profile *profile, unsigned keys, const struct row *row,
                       size_t width);

/* The text of row_what if it fits `width` columns, and else that of row_what_briefly. */
char *row_what_within(const struct profile *profile, unsigned keys, const struct row *row,
                      size_t width);

#endif
