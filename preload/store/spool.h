/* The tracer's side of a spool, which <alloctrace/spool.h> explains. */
#ifndef PRELOAD_SPOOL_H
#define PRELOAD_SPOOL_H

#include <alloctrace/format.h>

#include "store/place.h"

/* Its path is empty if the trace is written directly. */
extern struct place spool;

static inline bool spool_is_used(void) { return *spool.path; }

/* Returns the descriptor of the file to write in place of the open trace: that of a new spool, of
 * the one that an earlier image used, or else `trace_fd`. On failure, minus the error number. */
int spool_open(int trace_fd);

/* In a forked child, which must neither write to its parent's spool nor keep the trace locked. */
void spool_abandon(void);

/* Whether enough has gathered, or enough time has passed, for a shipment. */
bool spool_is_due(const struct trace_header *header);

/* Ships what is new to the trace, and after the last shipment removes the spool. `header` is the
 * spool's. Call it under the file's lock. Returns 0 or an error number. */
int spool_flush(const struct place *trace, struct trace_header *header, bool is_last);

#endif
