/* Rewrites the old part of a catalog for a fold, so that it does not grow with time. All that has
 * an id stays. Of the records that come again and again:
 *
 *   memory readings   the highest and the last stay in each of a few hundred periods
 *   collections       those of a period become one record, with their count and their pauses' sum
 *   counters          those of regions go, since the entries that they check are folded
 *   processes         the latest of each kind stay
 *   notes             one of each text stays */
#ifndef ANALYZER_TRACE_AGING_H
#define ANALYZER_TRACE_AGING_H

#include "trace/rewriter.h"

/* Appends the catalog's `segments`, which are oldest first, to the base. Returns false if one of
 * them cannot be read. */
bool aging_add_catalog(GByteArray *base, struct trace *trace, const GArray *segments);

#endif
