/* The state that all threads of a process share: whether it is being traced, the words that each
 * event reads, and the locks. */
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
    uint64_t marks;               /* counts regions' starts and ends; each forces new stamps */
    uint64_t next_sample;         /* the stamp at which resident memory is to be read again */

    _Alignas(64) enum tracer_state state;
    /* A number that differs from that of every process from which this one was forked. It reveals
     * stale state that AFTER_FORK cannot reach: thread-local variables, and data inside the
     * program's objects. */
    uint32_t generation;
    uint32_t holds_events;  /* a futex: see lanes_hold */
    bool handlers_allocate; /* a signal handler has been seen to allocate */
    /* A thread that holds several of these locks must take them in this order. */
    struct lock discovery_lock, start_lock, lanes_lock, catalog_lock, file_lock;
} __attribute__((aligned(PAGE_BYTES)));

HOT_EXTERN struct tracer tracer;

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

/* Stops tracing because of an error, and tells the user once. `error` is an error number or
 * STOP_AT_MAX_SIZE. */
void tracer_stop(int error);

/* True if the trace is this process's own. False in a vfork child, which sees its parent's trace
 * through the memory that they share. */
bool tracer_owns_trace(void);

#endif
