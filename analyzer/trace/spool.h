/* The reader's side of a spool, which <alloctrace/spool.h> explains. */
#ifndef ANALYZER_TRACE_SPOOL_H
#define ANALYZER_TRACE_SPOOL_H

/* Opens the spool of an open trace, with open's flags. Returns -1 if it has none on this machine.
 */
int spool_open_of(int trace_fd, int flags);

/* If the trace's writer has died and left a spool here, ships the rest and removes the spool. If
 * that cannot be done, the spool stays, and the trace is read together with it. */
void spool_collect(const char *path);

#endif
