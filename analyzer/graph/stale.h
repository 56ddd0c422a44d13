/* Drops the roots that lie in freed blocks. A forked child's trace lacks the blocks that it
 * inherited, so all of its allocator's memory is taken for roots at first. But memory in which the
 * child made a block of its own, and which is in no block now, is free. */
#ifndef ANALYZER_GRAPH_STALE_H
#define ANALYZER_GRAPH_STALE_H

#include "graph/graph.h"
#include "trace/catalog.h"

/* `roots` must be in the order of their places. This reads the trace's events up to `stamp`. */
void stale_roots_drop(GArray *roots, struct trace *trace, const struct catalog *catalog,
                      uint64_t stamp);

#endif
