/* Whether tracing began late: through `alloctrace attach`, in a process that was running, and not
 * through LD_PRELOAD. It is set once, before any hook is in force, and a forked child inherits it.
 */
#ifndef PRELOAD_LATE_H
#define PRELOAD_LATE_H

#include <stdbool.h>

extern bool began_late;

#endif
