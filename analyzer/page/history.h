/* Writes the page's data on time: the chart, the spreads of sizes and lifetimes, and the slices
 * from which range.js works out a range of time. */
#ifndef ANALYZER_PAGE_HISTORY_H
#define ANALYZER_PAGE_HISTORY_H

#include "analyses/history.h"
#include "views/json_writer.h"

/* Adds "history" to the open object. `folds` says that profile_fold_phases will be called before
 * the page's stacks are written. */
void page_put_history(struct json *json, const struct profile *profile,
                      const struct history *history, bool folds);

#endif
