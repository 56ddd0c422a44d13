/* Tells whether a thread that only saves time is worth starting. */
#ifndef ANALYZER_BASE_CORES_H
#define ANALYZER_BASE_CORES_H

#include <stdbool.h>

/* True if this process may run on two cores at once. It is false under a limit on the address
 * space too, since a thread's stack and arena take much of that, and running out of it under `run`
 * would lose the program's exit status. */
bool cores_have_spare(void);

#endif
