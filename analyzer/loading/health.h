/* Turns what a trace says of itself into gaps and notes: how the program ended, damage, pauses and
 * sampling. */
#ifndef ANALYZER_LOADING_HEALTH_H
#define ANALYZER_LOADING_HEALTH_H

#include "profile/profile.h"

/* Call this after the replay, which is what finds damage. */
void health_add(struct profile *profile, const struct process *process, const struct query *query,
                const struct trace *trace, const struct catalog *catalog,
                const struct replay_result *result);

#endif
