/* A lane is what one thread needs to log without a lock: a ring and a walker. A thread has one,
 * and gets a second if a signal handler allocates while the first is in use. CPU samples have their
 * own.
 *
 * No hook tells of a thread's end, as it may allocate until its last instruction. A new thread
 * takes over the lane of one that the kernel says is gone. */
#ifndef PRELOAD_LANES_H
#define PRELOAD_LANES_H

#include <pthread.h>

#include "record/contexts.h"
#include "store/ring.h"
#include "store/tracer.h"
#include "unwind/walk.h"

/* The most that one event takes, with its time, its attributes and one amendment. */
enum { LANE_EVENT_MAX = 192, LANES_PER_THREAD = 2 };

enum { LANE_INTERPRETER_WORDS = 6 * TRACE_MAX_DEPTH, LANE_STACK_BYTES = 64 << 10 };

struct lane {
    uint8_t *at;          /* where the next record goes */
    const uint8_t *limit; /* from here on an event may not fit */
    uint64_t stamp, tick;
    uintptr_t address; /* of the last event */
    struct ring ring;
    uint32_t epoch, thread, tid;
    uint32_t contexts[CONTEXT_KINDS]; /* the ids that this segment last gave */
    int timer;                        /* 1 + that of the thread's CPU samples, or 0 */
    pthread_t owner;
    struct lane *next;
    /* A runtime's unfinished business with an event in the ring. `settle` is called before the
     * segment is flushed, and by lanes_settle_all, one at a time. */
    struct late_event {
        void (*settle)(struct late_event *late, bool last_chance);
        uint8_t *slot;
        const void *object;
    } late;
    struct last_line {
        const char *file;
        uint32_t line, site;
    } last_line; /* for a runtime whose interpreter gives only a line */
    struct walker walker;
    uintptr_t interpreter[LANE_INTERPRETER_WORDS]; /* for its adapter to remember a stack in */
    _Alignas(16) uint8_t stack[LANE_STACK_BYTES];  /* for taking samples on */
};

struct thread {
    const struct callee *callee; /* see record/call.h */
    uint32_t epoch, lanes_in_use;
    struct lane *lanes[LANES_PER_THREAD];
    const void *last_block; /* the last that this thread logged as allocated */
    uint32_t id, generation;
    uint32_t (*annotate)(struct lane *lane,
                         uint32_t node); /* adds a runtime's own frames to each stack */
    uint32_t origin;                     /* see record/workers.h */
    struct context *contexts[CONTEXT_KINDS];
    bool resizes_unrecorded; /* between log_stamp and log_stamped_free */
    bool has_name;           /* one that the kernel does not know */
};

extern _Thread_local struct thread self __attribute__((tls_model("initial-exec")));

struct lane *lane_take_slowly(uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* NULL if nothing is to be logged. */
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

bool lane_make_room(struct lane *lane);

/* One more for this thread, which is the caller's alone; or NULL. */
struct lane *lane_acquire(void);

/* Brings a lane of this thread up to the tracer's epoch and the thread's contexts. */
bool lane_refresh(struct lane *lane);

/* The second half of that. An event that was begun still has room. */
bool lane_update_contexts(struct lane *lane);

/* Makes the thread's next event do that. */
static inline void lanes_expire(void) { self.epoch = UINT32_MAX; }

/* Turns the rings of this thread, and of those that are gone, into chunks. */
void lanes_flush_idle(void);

void lanes_settle_all(void);

void lanes_rename_thread(pthread_t thread, const char *name);

/* For the trace alone. */
void lanes_name_this_thread(const char *name);

#endif
