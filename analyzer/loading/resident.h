/* Finds how much memory a process had resident, and how much of that no traced heap explains. */
#ifndef ANALYZER_LOADING_RESIDENT_H
#define ANALYZER_LOADING_RESIDENT_H

#include "loading/merge.h"
#include "loading/path_builder.h"

/* Adds the process's peaks to the profile's, and a gap if much memory is unexplained at the peak,
 * or a note if it is at another time. `builder` must be for the process's trace. Call this after
 * adding the other gaps, which may name the cause. */
void resident_check(const struct merger *merger, const struct process *process,
                    const struct replayed_trace *replayed, struct path_builder *builder);

#endif
