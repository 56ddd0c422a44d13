/* Watches the other threads of the process, without stopping them or sending them signals. */
#ifndef PRELOAD_THREADS_H
#define PRELOAD_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls `visit` for each other thread while it returns true. Returns 0 if it visited all, and
 * otherwise an error number. */
int threads_each(bool (*visit)(uint32_t tid, void *context), void *context);

/* Reads the start of one of the thread's files in /proc, as sys_read_file does. */
bool threads_read_file(uint32_t tid, const char *name, char *text, size_t capacity);

/* Waits until no other thread is in the code from `start` to `end`, which must have no loop, and
 * which no thread can enter any more. A thread has left if it sleeps elsewhere, or once it has run
 * for a while. Returns false if a thread does not leave within a second, or if /proc is missing. */
bool threads_wait_until_outside(uintptr_t start, uintptr_t end);

#endif
