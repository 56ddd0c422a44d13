/* Finds what the other traces of a run say about a process. They are read only when a trace leaves
 * a question open, and are looked for in its folder or its bundle. */
#ifndef ANALYZER_TRACE_WITNESSES_H
#define ANALYZER_TRACE_WITNESSES_H

#include "trace/bundle.h"
#include "trace/catalog.h"

/* Remembers the runs that were read. */
struct witnesses;

struct witnesses *witnesses_new(void);
void witnesses_free(struct witnesses *witnesses);

/* If the trace has no ending, and a traced ancestor waited for the process, this sets the ending
 * and status in `trace->header`. `bundle` is the one that the trace is from, or NULL. */
void witnesses_supply_ending(struct witnesses *witnesses, struct trace *trace,
                             const struct bundle *bundle);

/* True if the child that a PROCESS_UNTRACED record of the trace names has a trace after all: the
 * untraced program was a launcher, and became a program that is traced. */
bool witnesses_found_child(struct witnesses *witnesses, const struct trace *trace,
                           const struct bundle *bundle, const struct catalog *catalog,
                           const struct process_record *start);

#endif
