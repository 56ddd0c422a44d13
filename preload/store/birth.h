/* What tells this process from others that have its pid: see struct trace_birth. */
#ifndef PRELOAD_BIRTH_H
#define PRELOAD_BIRTH_H

#include <alloctrace/format.h>
#include <stdbool.h>

/* Call in each new image and each forked child, after the clock has found its offsets. */
void birth_find(void);

const struct trace_birth *birth_of_process(void);

/* False if `birth` is certainly that of another process. Parts that are not known are passed over.
 */
bool birth_may_be_ours(const struct trace_birth *birth);

#endif
