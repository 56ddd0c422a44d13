/* Runs a program under the tracer. */
#ifndef ANALYZER_CLI_LAUNCH_H
#define ANALYZER_CLI_LAUNCH_H

#include "cli/command.h"

enum launch_purpose {
    LAUNCH_TO_RECORD,    /* the tracer prints the trace's name, and the cache gets its replay */
    LAUNCH_TO_REPORT,    /* work on the report begins while the program runs */
    LAUNCH_IN_BACKGROUND /* another process reads the trace */
};

struct launch {
    int status;        /* the analyzer's own exit status, also after an error */
    int signal;        /* the signal that killed the program, or 0 */
    GPtrArray *traces; /* the paths of the run's traces; the program's own comes first */
    enum launch_purpose purpose;
    const struct query *query;
    struct head_start *head_start; /* the work on that query that is done already; or NULL */
};

/* The number that the traces of launch_init get as their run. It is drawn at the first call. */
uint64_t launch_run(void);

/* Runs the program and waits for its end. */
bool launch_init(struct launch *launch, const struct invocation *invocation,
                 enum launch_purpose purpose, GError **error);

/* Returns the exit status. If a signal killed the program, the analyzer dies of that signal
 * instead. */
int launch_deinit(struct launch *launch);

#endif
