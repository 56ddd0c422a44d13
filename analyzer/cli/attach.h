/* Starts and stops tracing in a process that is running already. */
#ifndef ANALYZER_CLI_ATTACH_H
#define ANALYZER_CLI_ATTACH_H

#include <sys/types.h>

#include "cli/command.h"

struct attachment {
    char *trace;        /* the absolute path of the trace; the caller frees it */
    bool was_traced;    /* the process had a trace, which goes on whatever -o says */
    bool was_recording; /* and that trace was not paused */
    int64_t stopped_us; /* how long threads were kept from the program's own work, in all */
};

/* Returns once the process is being recorded, and prints nothing. After an error the process goes
 * on as it was. It uses SIGALRM while it runs. */
bool attach_start(pid_t pid, const struct recording *recording, struct attachment *attachment,
                  GError **error);

/* Pauses the trace and those of its children, as `alloctrace pause` does. It fails if the program
 * has ended. */
bool attach_pause(const char *trace, GError **error);

#endif
