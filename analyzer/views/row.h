/* A row in words. Returned texts are the caller's to free. */
#ifndef ANALYZER_VIEWS_ROW_H
#define ANALYZER_VIEWS_ROW_H

#include "profile/rows.h"

/* The charged frame, or NULL. */
const struct frame *row_frame(const struct profile *profile, const struct row *row);

char *row_where(const struct profile *profile, unsigned keys, const struct row *row);
char *row_what(const struct profile *profile, unsigned keys, const struct row *row);

#endif
