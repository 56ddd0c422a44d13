/* Finds the private allocators that a process used, from the stacks of its anonymous mappings. */
#ifndef ANALYZER_LOADING_ALLOCATORS_H
#define ANALYZER_LOADING_ALLOCATORS_H

#include "profile/profile.h"

/* Adds a gap for each private allocator. The symbolizer must have begun this trace. */
void allocators_add_gaps(struct profile *profile, const struct process *process,
                         const struct query *query, const struct catalog *catalog,
                         const struct replay_result *result);

#endif
