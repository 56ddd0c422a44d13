/* Stops the process's other threads, each in the handler of the tracer's signal.
 *
 * A thread must not stay stopped inside a hook, where the trace and the heap disagree: realloc may
 * have moved a block that is not logged yet. Such a thread is let go and stopped again, until it is
 * outside or patience runs out. Only one thread at a time may use the functions that stop. */
#ifndef PRELOAD_STOP_H
#define PRELOAD_STOP_H

#include <alloctrace/snapshot_format.h>

#include "base/sys.h"

/* What a thread tells of itself. It lies on that thread's stack. */
struct halt {
    const ucontext_t *context; /* NULL if the thread called for the snapshot itself */
    uintptr_t registers[DWARF_REGISTERS];
    uintptr_t thread_pointer;
    uint32_t id;         /* in the trace, or 0 */
    bool may_be_in_call; /* see record/call.h */
    uint32_t is_let_go;  /* a futex */
};

struct stopped_thread {
    uint32_t tid;
    enum thread_stop stop;
    struct halt *halt; /* NULL if the thread was not stopped */
    bool is_gone;      /* it has ended, or runs none of the program's code */

    /* The rest is private to stop.c. */
    struct halt *offer;
    bool is_signalled, was_signalled;
};

/* Describes the running thread. With a context, that gives the registers. */
void halt_init(struct halt *halt, const ucontext_t *context);

/* True if the running thread is in the middle of writing an event or a record. */
bool stop_is_logging(void);

/* True if the thread was halted inside one of the tracer's hooks. */
bool halt_is_in_hook(const struct halt *halt);

/* Stops all other threads, as far as it can within about two seconds. Returns them, with this one
 * first, or NULL and an error number in `*count` if they cannot be listed. */
const struct stopped_thread *stop_threads(struct halt *own, enum thread_stop own_stop,
                                          size_t *count);

void stop_let_all_go(void);

/* Does the part of a thread that has got the signal from stop_threads. */
void stop_this_thread(const ucontext_t *context);

#endif
