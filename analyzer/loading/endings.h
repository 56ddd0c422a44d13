/* Checks how a process ended, and whether its trace therefore misses anything. */
#ifndef ANALYZER_LOADING_ENDINGS_H
#define ANALYZER_LOADING_ENDINGS_H

#include "loading/merge.h"

/* Adds a gap if the trace stops before the program's own end. */
void ending_check(struct profile *profile, const struct process *process,
                  const struct trace *trace);

/* True if the process exited, or its own pool ended it. `ending` is an enum trace_ending. */
bool ending_is_orderly(uint32_t ending);

/* Adds a gap for each untraced program that the process started or became, unless that was a
 * launcher which went on to exec a traced one. */
void ending_check_execs(struct merger *merger, const struct process *process,
                        const struct replayed_trace *replayed);

#endif
