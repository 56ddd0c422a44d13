/* A parallel loop's workers run on stacks of their own. A worker's stack is shown inside the stack
 * that launched the loop, and its events are in the launcher's region. */
#ifndef PRELOAD_WORKERS_H
#define PRELOAD_WORKERS_H

#include "record/thread.h"

struct launch {
    const struct thread *launcher; /* it may run a share too, and then needs no added frames */
    uint32_t site;                 /* stands for the launcher's stack */
    struct context *region;
};

struct launch workers_launch(struct frame caller);

/* Call these around a worker's share of the loop. workers_end takes what workers_begin returned. */
struct launch workers_begin(const struct launch *launch);
void workers_end(struct launch outer);

#endif
