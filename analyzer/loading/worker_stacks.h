/* Tells the stacks of workers from those of callers before a replay, and gives the catalog the
 * nodes that the replay inferred. replay/workers.h has the terms and the rules. */
#ifndef ANALYZER_LOADING_WORKER_STACKS_H
#define ANALYZER_LOADING_WORKER_STACKS_H

#include "profile/profile.h"
#include "replay/workers.h"

/* False if the trace is certain to need no inference. This names no frames. */
bool worker_stacks_are_possible(const struct catalog *catalog, const struct query *query);

/* Returns NULL if no stack is a worker's, or none a caller's. The symbolizer must have begun the
 * trace. */
struct workers *worker_stacks_find(struct symbolizer *symbolizer, const struct catalog *catalog,
                                   const struct query *query);

/* Adds the new nodes to the catalog, each as a task of its caller. */
void worker_stacks_add(struct catalog *catalog, const struct workers *workers);

/* Adds the notes that say what was inferred, and what could not be. */
void worker_stacks_explain(struct profile *profile);

#endif
