/* Drops the roots that lie in freed blocks. Where an allocator's memory cannot be told from the
 * program's, as in a forked child, whose trace lacks the blocks that it inherited, all of it is
 * taken for roots at first. But memory that the trace has had a block in, and that is in no block
 * now, is free. */
#ifndef ANALYZER_GRAPH_STALE_H
#define ANALYZER_GRAPH_STALE_H

#include "graph/graph.h"
#include "trace/catalog.h"

/* `roots` must be in the order of their places. This reads the trace's events up to `stamp`. */
void stale_roots_drop(GArray *roots, struct trace *trace, const struct catalog *catalog,
                      uint64_t stamp);

#endif
