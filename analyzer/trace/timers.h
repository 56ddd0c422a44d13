/* Reads what a trace says of Julia's timing macros, which are @time and its kin: where the program
 * calls them, how Julia defines them, and each reading of the counters that they use. */
#ifndef ANALYZER_TRACE_TIMERS_H
#define ANALYZER_TRACE_TIMERS_H

#include <alloctrace/format.h>

#include "trace/cursor.h"

/* Julia code read the collector's counters. It need not have been a macro's code. */
struct timer_reading {
    uint64_t stamp, task;
    uint64_t allocations, bytes; /* of all threads, since Julia started */
    uint32_t node;               /* 0 if readings are left out from here on */
    enum timer_kind kind;
};

/* A call of a timing macro, as the parser found it. */
struct timer_call {
    const char *file, *macro;
    uint32_t line;
    uint32_t statement_line;  /* the first line of the top-level statement that holds it */
    uint32_t readings_before; /* how many readings were recorded before it was parsed */
};

struct timers {
    GArray *readings, *calls; /* oldest first */
    const char *source;       /* the text of Julia's timing.jl; or NULL */
};

void timers_init(struct timers *timers);
void timers_deinit(struct timers *timers);

/* Reads a RECORD_TIMER, a RECORD_TIMER_CALL or a RECORD_TIMER_SOURCE. */
void timers_read(struct timers *timers, enum record_kind kind, struct cursor *fields);

#endif
