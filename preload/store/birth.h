/* Finds this process's birth: the facts that tell it apart from other processes with the same pid.
 * See struct trace_birth. */
#ifndef PRELOAD_BIRTH_H
#define PRELOAD_BIRTH_H

#include <alloctrace/format.h>
#include <stdbool.h>

/* Call at the start of each program and in each forked child, after clock_find_offset. */
void birth_find(void);

const struct trace_birth *birth_of_process(void);

/* False if `birth` certainly belongs to another process. A field that is unknown on either side is
 * not compared. */
bool birth_may_be_ours(const struct trace_birth *birth);

#endif
