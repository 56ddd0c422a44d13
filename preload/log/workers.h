/* A parallel loop's workers run on stacks of their own. Theirs are shown inside the one that
 * launched the loop. */
#ifndef PRELOAD_WORKERS_H
#define PRELOAD_WORKERS_H

#include "log/lanes.h"

struct launch {
    const struct thread *launcher; /* which may take a share too, and has the stack already */
    uint32_t site;
};

struct launch workers_launch(struct frame caller);

/* Around a worker's share. The first returns what the second takes. */
uint32_t workers_begin(const struct launch *launch);

static inline void workers_end(uint32_t outer_origin) { self.origin = outer_origin; }

#endif
