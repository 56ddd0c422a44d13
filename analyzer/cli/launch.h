/* Runs a program under the tracer. */
#ifndef ANALYZER_CLI_LAUNCH_H
#define ANALYZER_CLI_LAUNCH_H

#include "cli/command.h"

struct launch {
    int status;        /* the exit status for us, also after an error */
    int signal;        /* that killed the program, or 0 */
    GPtrArray *traces; /* the paths of the run's traces, its first process's first */
};

/* Waits for the program's end. If `quiet`, the tracer does not name its trace. */
bool launch_init(struct launch *launch, const struct invocation *invocation, bool quiet,
                 GError **error);

/* Returns the exit status; or, if a signal killed the program, dies of the same. */
int launch_deinit(struct launch *launch);

#endif
