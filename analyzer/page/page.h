/* Writes the HTML page to standard output. The page needs no other file: it holds the scripts and
 * the style in this folder, and the profile as JSON. */
#ifndef ANALYZER_PAGE_PAGE_H
#define ANALYZER_PAGE_PAGE_H

#include "analyses/changes.h"
#include "holders/holders.h"
#include "ir/ir.h"

/* The profile must be grouped by BY_JOB, and loaded with `follows_calls` and `keeps_cells`. Unless
 * the query names a phase, this folds start-up and compilation away. `holders` must have
 * been filled as the profile was loaded. */
bool page_write(struct profile *profile, const struct query *query, const struct ir *ir,
                const struct holders *holders, GError **error);

void page_write_diff(const struct profile *old, const struct profile *new,
                     const char *const titles[SIDES]);

#endif
