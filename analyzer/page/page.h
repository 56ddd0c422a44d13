/* One HTML file that needs nothing else: the files beside this one, and the profile as JSON. These
 * write it to standard output. */
#ifndef ANALYZER_PAGE_PAGE_H
#define ANALYZER_PAGE_PAGE_H

#include "analyses/changes.h"
#include "ir/ir.h"

/* The profile must follow calls, be by job, and keep its cells. Unless the query names a phase,
 * this folds the others away. */
bool page_write(struct profile *profile, const struct query *query, const struct ir *ir,
                GError **error);

void page_write_diff(const struct profile *old, const struct profile *new,
                     const char *const titles[SIDES]);

#endif
