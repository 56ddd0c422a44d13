/* libunwind: it walks the stacks that no small rule fits, and is the reference for all others.
 *
 * It lives in a loader namespace of its own, so that the program keeps whichever unwinder it would
 * have had. It is driven through its remote interface, because the local one takes the loader's
 * lock and does not know the code that we know. */
#ifndef PRELOAD_REFERENCE_H
#define PRELOAD_REFERENCE_H

#include "unwind/walk.h"

/* From the constructor: the loader cannot be entered from a hook. */
bool reference_load(void);

/* Fills the walker's `walked`, from `caller` outward, and says what lies beyond. `caller` must be
 * on this thread's stack. Returns their number; 0 if libunwind is absent or did not reach it. */
size_t reference_walk(struct walker *walker, struct frame caller, struct stack *root);

#endif
