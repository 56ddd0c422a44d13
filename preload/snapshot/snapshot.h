/* Takes snapshots: at the program's end if ALLOCTRACE_SNAPSHOT is set, and whenever `alloctrace
 * snapshot` asks by the tracer's signal. A snapshot stops all threads, and writes the mappings, the
 * threads and every word that points to where a block can lie. The tracer does not know which
 * blocks are live, so the analyzer makes the graph. */
#ifndef PRELOAD_SNAPSHOT_H
#define PRELOAD_SNAPSHOT_H

#include <stdbool.h>

/* Call from the constructor of a traced process. */
void snapshot_install(void);

/* Says in the header of a trace that was just opened whether the process takes requests. */
void snapshot_announce(void);

/* True if the snapshot at the program's end is wanted, and has not been taken. */
bool snapshot_is_due(void);

/* These take that snapshot, if it is due. A runtime's source calls the second before the runtime
 * frees what the program left, and there is then none at exit. `held` is a block that only the
 * calling hook points to, or NULL. */
void snapshot_at_exit(void);
void snapshot_at_teardown(const void *held);

/* Call once the trace is marked as replaced. It waits for a request that is on its way, since the
 * signal would kill the next program. */
void snapshot_before_exec(void);

#endif
