/* Records how much memory the process has resident. The tracer has no thread of its own, so it
 * takes these readings while it records events. */
#ifndef PRELOAD_RESIDENT_H
#define PRELOAD_RESIDENT_H

#include <stdbool.h>

/* Takes a reading. Unless `always` is set, one that equals a recent one is not recorded. */
void resident_sample(bool always);

#endif
