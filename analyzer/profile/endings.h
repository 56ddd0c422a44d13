/* How a process ended, and whether its trace therefore misses anything. */
#ifndef ANALYZER_ENDINGS_H
#define ANALYZER_ENDINGS_H

#include "profile/profile.h"

/* Adds a gap if the trace stops before the program's own end. */
void ending_check(struct profile *profile, const struct process *process,
                  const struct trace *trace);

#endif
