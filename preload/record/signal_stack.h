/* Gives each sampled thread an alternate signal stack, so that the kernel puts no sample's frame
 * below the program's stack pointer. Some numerical kernels point that into the heap.
 *
 * A thread has only one such stack. If the program sets one that can take samples too, the kernel
 * uses the program's. Otherwise the tracer's stands in, and the program's SA_ONSTACK handlers run
 * there as well. Either way, sigaltstack shows the program only what it has set itself. */
#ifndef PRELOAD_SIGNAL_STACK_H
#define PRELOAD_SIGNAL_STACK_H

#include <signal.h>
#include <stdbool.h>

/* The most that the kernel puts on a stack for one signal. */
size_t signal_frame_bytes(void);

/* Call in a new thread, or in a forked child, before its first sample. False if memory ran out. */
bool signal_stack_provide(void);

/* True if this thread's calls of sigaltstack must go to signal_stack_exchange. */
bool signal_stack_is_provided(void);

/* Does the work of sigaltstack for the program. Returns 0, or minus the error number. */
long signal_stack_exchange(const stack_t *wanted, stack_t *previous);

#endif
