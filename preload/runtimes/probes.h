/* Children that a runtime forks only to ask a question about the system. They run none of the
 * user's code, so they get no trace. */
#ifndef PRELOAD_PROBES_H
#define PRELOAD_PROBES_H

#include <stdbool.h>

/* In a forked child: true only if it is certain that the child is such a probe. */
bool probes_include_this_process(void);

#endif
