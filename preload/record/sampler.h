/* CPU samples. Each thread has a timer on its own CPU clock, and a lane for what that interrupts.
 *
 * The signal is the one that glibc keeps for changing all threads' user ids. A program can neither
 * block it, nor handle it, nor wait for it; so no thread goes unsampled, and none of the program's
 * own signals is touched. glibc's uses of it are passed on. */
#ifndef PRELOAD_SAMPLER_H
#define PRELOAD_SAMPLER_H

#include <stdbool.h>

bool sampler_is_wanted(void);

void sampler_start_thread(void);

/* glibc installs its handler when it makes the first thread. */
void sampler_keep_handler(void);

#endif
