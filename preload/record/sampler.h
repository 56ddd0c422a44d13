/* Takes CPU samples. Each thread has a timer on its own CPU clock. The timer's signal is delivered
 * on an alternate stack (see record/signal_stack.h), and the sample goes to a lane of its own.
 *
 * The signal is the one that glibc reserves for changing all threads' user ids. A program cannot
 * block it, handle it or wait for it, so every thread is sampled and none of the program's own
 * signals is touched. When glibc sends the signal, it is passed on to glibc's handler. */
#ifndef PRELOAD_SAMPLER_H
#define PRELOAD_SAMPLER_H

#include <stdbool.h>

bool sampler_is_wanted(void);

void sampler_start_thread(void);

/* Installs the sampler's handler if it is not in place. Call it after each pthread_create, since
 * glibc installs its own when it makes the first thread. */
void sampler_keep_handler(void);

#endif
