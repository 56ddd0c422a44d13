/* Pausing. The switch is in the trace's header, so that another process can throw it too. */
#ifndef PRELOAD_PAUSE_H
#define PRELOAD_PAUSE_H

#include "base/sys.h"

/* Until a forked child has a trace of its own, these are still its parent's. */
extern const uint32_t *pause_of_all, *pause_of_most;

INLINE bool all_paused(void) { return LOAD(*LOAD(pause_of_all)); }

/* Whether not every allocation is logged: also if they are sampled, or only CPU time is. */
INLINE bool allocations_thinned(void) { return LOAD(*LOAD(pause_of_most)); }

/* 0 unless allocations are sampled. */
extern uint64_t pause_sample_bytes;

/* Whether none is. */
INLINE bool allocations_off(void) {
    return pause_sample_bytes ? all_paused() : allocations_thinned();
}

/* What a new trace's switch is set to. */
bool pause_at_start(void);

/* Once the trace is open. */
void pause_start(bool for_good);

void pause_set(bool paused);

#endif
