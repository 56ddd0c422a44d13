/* The life of tracing in one process: its start, in a new image or after fork, and its end. */
#ifndef PRELOAD_TRACER_H
#define PRELOAD_TRACER_H

#include "base/lock.h"
#include "base/sys.h"

enum tracer_state { TRACER_UNSTARTED, TRACER_ON, TRACER_OFF };

/* A page that the kernel zeroes in a forked child. However the child was made, it finds every lock
 * open and the tracer unstarted, so it never writes to its parent's rings. */
struct tracer {
    /* Read by every event. */
    uint32_t epoch;               /* changes whenever threads must leave the fast path once */
    const struct lane *lone_lane; /* the one that needs no exact stamps, or NULL */
    uint64_t marks;               /* of regions: each ends the tick */
    uint64_t next_sample;         /* the stamp at which resident memory is due */

    _Alignas(64) enum tracer_state state;
    uint32_t generation; /* differs from every ancestor's */
    bool handlers_allocate;
    /* In the order in which they are taken. */
    struct lock discovery_lock, start_lock, lanes_lock, catalog_lock, file_lock;
} __attribute__((aligned(PAGE_BYTES)));

extern struct tracer tracer;

static inline enum tracer_state tracer_state(void) { return LOAD(tracer.state); }

/* False if the library was loaded after libc, as an ITT collector may be. It then does nothing. */
bool tracer_is_preloaded(void);

/* Starts tracing unless that was tried before. Returns whether it is on. */
bool tracer_start(void);

void tracer_new_epoch(void);

/* Ends tracing early, for the reason that an error number gives, and tells the user once. */
void tracer_stop(int error);

/* Whether this very process has a trace. A vfork child has none: it only shares the memory. */
bool tracer_owns_trace(void);

/* Marks the trace as ended. Events after this are still recorded. */
void tracer_exit(int status);

/* Names the trace on standard error, once. */
void tracer_say_farewell(void);

#endif
