/* Whether this process is being traced, and the words and locks that all its threads share. */
#ifndef PRELOAD_TRACER_H
#define PRELOAD_TRACER_H

#include "base/lock.h"
#include "base/sys.h"
#include "store/upcalls.h"

enum tracer_state { TRACER_UNSTARTED, TRACER_ON, TRACER_OFF };

/* This page is all zeros in a forked child (see store/forks.h). So the child finds every lock open
 * and the tracer unstarted, and never writes to its parent's rings. */
struct tracer {
    /* Every event reads these. */
    uint32_t epoch;               /* changes whenever each thread must take the slow path once */
    const struct lane *lone_lane; /* the only lane that is logging, or NULL if several may be */
    uint64_t marks;       /* counts regions' marks, after each of which stamps are renewed */
    uint64_t next_sample; /* the stamp at which resident memory is to be read again */

    _Alignas(64) enum tracer_state state;
    /* Differs from that of every ancestor. It is for state that AFTER_FORK cannot reach: a thread's
     * own variables, and what lies in the program's objects. */
    uint32_t generation;
    bool handlers_allocate; /* a signal handler has been seen to allocate */
    /* In the order in which they are taken. */
    struct lock discovery_lock, start_lock, lanes_lock, catalog_lock, file_lock;
} __attribute__((aligned(PAGE_BYTES)));

extern struct tracer tracer;

static inline enum tracer_state tracer_state(void) { return LOAD(tracer.state); }

/* Starts tracing in this process, unless that was tried before. Returns whether it is on. */
static inline bool tracer_start(void) {
    if (likely(tracer_state() == TRACER_ON))
        return true;
    if (tracer_state() == TRACER_UNSTARTED)
        upcalls.start();
    return tracer_state() == TRACER_ON;
}

/* Makes each thread forget the stacks that it remembers, at its next event. */
void tracer_new_epoch(void);

/* Ends tracing early, for the reason that an error number gives, and tells the user once. */
void tracer_stop(int error);

/* Whether this very process has a trace. A vfork child has none: it only shares the memory. */
bool tracer_owns_trace(void);

#endif
