/* Checks that the traces have what a query names. */
#ifndef ANALYZER_LOADING_QUERY_CHECK_H
#define ANALYZER_LOADING_QUERY_CHECK_H

#include "loading/merge.h"

/* Fails, and says what the traces do have, if the query names a heap, thread, region, time or
 * metric that they lack. Call it after the last merge. */
bool query_check(const struct merger *merger, GError **error);

#endif
