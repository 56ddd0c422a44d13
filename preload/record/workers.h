/* A parallel loop's workers run on stacks of their own. Theirs are shown inside the one that
 * launched the loop, and in its region. */
#ifndef PRELOAD_WORKERS_H
#define PRELOAD_WORKERS_H

#include "record/lanes.h"

struct launch {
    const struct thread *launcher; /* which may take a share too, and has the stack already */
    uint32_t site;
    struct context *region;
};

struct launch workers_launch(struct frame caller);

/* Around a worker's share. The first returns what the second takes. */
struct launch workers_begin(const struct launch *launch);
void workers_end(struct launch outer);

#endif
