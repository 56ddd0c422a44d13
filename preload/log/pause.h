/* Pausing. The switch is in the trace's header, so that another process can throw it too. */
#ifndef PRELOAD_PAUSE_H
#define PRELOAD_PAUSE_H

#include "base/sys.h"

/* Until a forked child has a trace of its own, these are still its parent's. */
extern const uint32_t *pause_of_all, *pause_of_allocations;

INLINE bool all_paused(void) { return LOAD(*LOAD(pause_of_all)); }

/* Also if only CPU samples are wanted. */
INLINE bool allocations_paused(void) { return LOAD(*LOAD(pause_of_allocations)); }

/* What a new trace's switch is set to. */
bool pause_at_start(void);

/* Once the trace is open. */
void pause_start(void);

/* In a forked child, before the parent's header goes. */
void pause_abandon(void);

void pause_set(bool paused);

#endif
