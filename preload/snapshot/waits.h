/* Hides the tracer's signal from a system call that it interrupted.
 *
 * The kernel restarts most calls by itself. Sleeps, polls and other waits fail with EINTR instead,
 * whatever the handler's flags say. These are taken up again here, so that the program sees no more
 * than it would after SIGSTOP and SIGCONT. */
#ifndef PRELOAD_WAITS_H
#define PRELOAD_WAITS_H

#include "base/sys.h"

void waits_init(void);

/* Says that the program is ending. From now on a wait whose remaining time is unknown begins anew,
 * since no thread should wake to an error that it would not have seen. */
void waits_expect_end(void);

/* Call it last in the handler, since it may not return. `hint` is from snapshot_call_hint. */
void waits_take_up(ucontext_t *context, uint64_t hint);

#endif
