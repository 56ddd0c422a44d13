/* What the names of functions say about pools of threads. Inferring a worker's caller needs none of
 * this while the caller waits. It needs it for work that runs after the caller has moved on. */
#ifndef ANALYZER_RUNTIMES_POOLS_H
#define ANALYZER_RUNTIMES_POOLS_H

#include "frames/frame.h"

/* True if what the function allocates is likely to be a task for a pool. */
bool pools_frame_queues(const struct frame *frame);

/* True if the function only allocates for its caller, as a container or a closure does. */
bool pools_frame_is_helper(const struct frame *frame);

/* True if the function carries on a task that a worker of another pool began. */
bool pools_frame_continues(const struct frame *frame);

#endif
