/* Watches the other threads of the process, without stopping them or sending them signals. */
#ifndef PRELOAD_THREADS_H
#define PRELOAD_THREADS_H

#include <stdbool.h>
#include <stdint.h>

/* Waits until no other thread is in the code from `start` to `end`, which must have no loop, and
 * which no thread can enter any more. A thread has left if it sleeps elsewhere, or once it has run
 * for a while. Returns false if a thread does not leave within a second, or if /proc is missing. */
bool threads_wait_until_outside(uintptr_t start, uintptr_t end);

#endif
