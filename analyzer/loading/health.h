/* What a trace says of itself: how the program ended, and what it left out. */
#ifndef ANALYZER_LOADING_HEALTH_H
#define ANALYZER_LOADING_HEALTH_H

#include "profile/profile.h"

/* After the replay, which finds the damage. */
void health_add(struct profile *profile, const struct process *process, const struct query *query,
                const struct trace *trace, const struct catalog *catalog,
                const struct replay_result *result);

#endif
