/* Makes a second pass over one process's events, for views that need more than sums. It passes on
 * only the events that belong to a bucket of the profile, so every filter holds. */
#ifndef ANALYZER_PROFILE_RERUN_H
#define ANALYZER_PROFILE_RERUN_H

#include "profile/profile.h"

struct sighting {
    struct occurrence what;
    const struct bucket *bucket; /* NULL for the mark of a region */
    const char *region;
    double seconds; /* since the process began */
    uint32_t tid;
    uint64_t age_us; /* how long the block has lived, if `what` has a birth */
};

typedef void sighting_function(void *context, const struct sighting *sighting);

/* Calls `see` for each event. Several reruns may run at once. */
bool rerun(const struct profile *profile, const struct query *query, const struct process *process,
           sighting_function *see, void *context, GError **error);

#endif
