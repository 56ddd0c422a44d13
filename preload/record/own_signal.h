/* The one signal that the tracer uses, for CPU samples and for snapshots.
 *
 * It is the one that glibc reserves for changing all threads' user ids. A program cannot block it,
 * handle it or wait for it through libc, so it reaches every thread and none of the program's own
 * signals is touched. When glibc sends the signal, it is passed on to glibc's handler. Handlers run
 * with all signals blocked, and on the thread's alternate stack if it has one, since the stacks of
 * Go and of some numerical kernels have no room for a signal's frame. */
#ifndef PRELOAD_OWN_SIGNAL_H
#define PRELOAD_OWN_SIGNAL_H

#include <signal.h>

enum { OWN_SIGNAL = 33 };

enum signal_sender { SENT_BY_GLIBC, SENT_BY_TIMER, SENT_BY_QUEUE, SIGNAL_SENDERS };

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* From now on `handler` gets the signals of that sender. */
void own_signal_handle(enum signal_sender sender, signal_handler *handler);

/* Takes the signal back if glibc has taken it, as it does when it makes the first thread. */
void own_signal_keep(void);

/* Call on seeing that a thread was made. Only the first call in a process does anything. */
void own_signal_keep_once(void);

/* Call when the program has given this thread an alternate stack, unless record/signal_stack.h
 * looks after that. If the stack is too small or serves several threads, which may do for a crash
 * handler, the signal is delivered on ordinary stacks from then on. */
void own_signal_check_stack(const stack_t *programs);

#endif
