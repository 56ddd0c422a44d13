/* Pausing. The switch is in the trace's header, so that another process can throw it too. */
#ifndef PRELOAD_PAUSE_H
#define PRELOAD_PAUSE_H

#include "base/sys.h"

/* Each points at a word that is not 0 while its condition holds: the switch in the header, or a
 * constant. A forked child goes by its parent's until it has a trace of its own. */
HOT_EXTERN const uint32_t *pause_of_all, *pause_of_most;

/* True if the tracer is paused: neither allocations nor CPU samples are recorded. */
INLINE bool all_paused(void) { return LOAD(*LOAD(pause_of_all)); }

/* True if some or all allocations are left out: in a pause, when they are sampled, and when only
 * CPU time is recorded. */
INLINE bool allocations_thinned(void) { return LOAD(*LOAD(pause_of_most)); }

/* The mean distance between sampled bytes; 0 unless allocations are sampled. */
extern uint64_t pause_sample_bytes;

/* True if no allocation is being recorded at all. */
INLINE bool allocations_off(void) {
    return pause_sample_bytes ? all_paused() : allocations_thinned();
}

/* Whether a new trace is to begin paused. A forked child's begins as its parent was. */
bool pause_at_start(void);

/* Makes the next trace go by the settings, even in a forked child. */
void pause_forget_parent(void);

/* Connects the two pointers to a trace that has just been opened. With `for_good`, the tracer stays
 * paused whatever the switch says. */
void pause_start(bool for_good);

void pause_set(bool paused);

#endif
