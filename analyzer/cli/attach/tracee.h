/* Holds one thread of the target with ptrace, while the others run.
 *
 * The tracer may be killed at any moment, and the kernel then lets the thread go. So no trap is
 * ever planted, and a stop is looked at without being consumed, which leaves its signal to the
 * thread. */
#ifndef ANALYZER_CLI_ATTACH_TRACEE_H
#define ANALYZER_CLI_ATTACH_TRACEE_H

#include "arch/errand.h"

enum tracee_stop {
    TRACEE_GONE,
    TRACEE_LATE,        /* it has not stopped by the deadline */
    TRACEE_INTERRUPTED, /* as the tracer asked */
    TRACEE_SUSPENDED,   /* with the whole process, as by SIGSTOP */
    TRACEE_AT_CALL,     /* on its way into a system call, or out of one */
    TRACEE_AT_SIGNAL,
};

struct tracee {
    pid_t tid;
    enum tracee_stop stop;
    int signal;                 /* what it takes when it goes on, or 0 */
    struct registers registers; /* as they were at the stop */
};

/* Asks the thread to stop. Sets errno if it fails. */
bool tracee_seize(struct tracee *tracee, pid_t tid);

/* Waits for the next stop. `deadline` is a monotonic time, and is looked at when a signal comes. */
enum tracee_stop tracee_wait(struct tracee *tracee, int64_t deadline);

/* Lets the thread run to its next signal, or with `watches_calls` also to its next system call. */
void tracee_resume(struct tracee *tracee, bool watches_calls);

/* Makes the thread stop again before it returns to its own code. */
void tracee_interrupt(struct tracee *tracee);

void tracee_release(struct tracee *tracee);

#endif
