/* What a snapshot says of threads: their stacks, thread-local areas, registers and frames. */
#ifndef PRELOAD_THREAD_STATE_H
#define PRELOAD_THREAD_STATE_H

#include <pthread.h>

#include "snapshot/layout.h"
#include "snapshot/stop.h"

/* Learns how glibc lays out a thread's memory. Call it from the constructor. */
void thread_state_init(void);

/* Call it for each new thread. glibc keeps a thread's stack after its end, with stale pointers. */
void thread_state_note_new(pthread_t thread);

/* Claims the stacks of these threads and of those that have ended, and marks their dead parts. */
void thread_state_lay_out(struct layout *layout, const struct stopped_thread *threads,
                          size_t count);

/* Writes the thread's records. The layout's targets must be known. */
void thread_state_write(const struct layout *layout, const struct stopped_thread *thread);

/* Writes where each module's thread-local variables lie. */
void thread_state_write_modules(void);

#endif
