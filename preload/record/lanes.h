/* A lane is what one thread needs to log events without a lock: a ring and a walker. A thread has
 * one lane, and gets a second if a signal handler allocates while the first is in use. CPU samples
 * have a lane of their own.
 *
 * No hook tells of a thread's end, since a thread may allocate until its last instruction. Instead
 * a new thread takes over the lane of one that the kernel says is gone. */
#ifndef PRELOAD_LANES_H
#define PRELOAD_LANES_H

#include "record/contexts.h"
#include "record/late_types.h"
#include "record/stints.h"
#include "record/thread.h"
#include "store/ring.h"
#include "store/tracer.h"

/* The most bytes that one event takes, with its time, its attributes and one amendment. */
enum { LANE_EVENT_MAX = 192 };

enum { LANE_STACK_BYTES = 64 << 10 };

struct lane {
    uint8_t *at;          /* where the next record goes */
    const uint8_t *limit; /* from here on an event may not fit */
    uint64_t stamp;       /* of the last event */
    uint64_t tick;        /* the coarse clock's reading then; 0 forces a new stamp */
    uintptr_t address;    /* of the last event */
    struct ring ring;
    uint32_t epoch;                   /* the tracer's epoch that the walker's memory is from */
    uint32_t thread, tid;             /* the owner's id in the trace, and in the kernel */
    uint32_t contexts[CONTEXT_KINDS]; /* the ids that this segment last gave */
    int timer;                        /* 1 + the id of the timer for CPU samples, or 0 */
    pthread_t owner;
    struct lane *next;
    struct late_type late;
    struct walker walker;
    struct annotator_memory annotations;
    struct stint_memory stint;
    _Alignas(16) uint8_t stack[LANE_STACK_BYTES]; /* for taking CPU samples on */
};

struct lane *lane_take_slowly(uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* Reserves the thread's lane until lane_release. NULL if nothing is to be logged. */
INLINE struct lane *lane_take(struct frame caller) {
    if (unlikely(self.lanes_in_use || self.epoch != LOAD(tracer.epoch)))
        return lane_take_slowly(caller.pc, caller.sp, caller.fp);
    self.lanes_in_use = 1;
    SIGNAL_FENCE();
    return self.lanes[0];
}

INLINE void lane_release(void) {
    SIGNAL_FENCE();
    self.lanes_in_use--;
}

/* Turns the lane's full ring into a chunk, and begins the next segment. */
bool lane_make_room(struct lane *lane);

/* Gets this thread a further lane, for the caller's use alone; or NULL. */
struct lane *lane_acquire(void);

/* Brings a lane of this thread up to the tracer's epoch, and then updates its contexts. */
bool lane_refresh(struct lane *lane);

/* Logs the thread's region and job if they have changed. An event that was begun still has room. */
bool lane_update_contexts(struct lane *lane);

/* Turns the rings of this thread, and of the threads that are gone, into chunks. */
void lanes_flush_idle(void);

/* While this is on, a thread sleeps before its next event, unless that is inside a resize or
 * another hook. There the trace agrees with the heap, and so a snapshot can stop even a thread that
 * does nothing but allocate. */
void lanes_hold(bool is_on);

/* Fills in the late types of all lanes' objects. */
void lanes_settle_all(void);

#endif
