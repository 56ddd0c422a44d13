/* Notices when resident memory stays far above the live heap, as it does after a burst whose few
 * survivors keep the allocator from giving pages back. */
#ifndef ANALYZER_LOADING_SURPLUS_H
#define ANALYZER_LOADING_SURPLUS_H

#include "loading/merge.h"

/* Adds a note that points to `alloctrace resident`. The replay must be of the usual heaps. */
void surplus_check(struct profile *profile, const struct process *process,
                   const struct replayed_trace *replayed);

#endif
