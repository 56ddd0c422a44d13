/* Keeps a stop from changing the result of the system call that a thread is waiting in. */
#ifndef ANALYZER_CLI_ATTACH_WAITS_H
#define ANALYZER_CLI_ATTACH_WAITS_H

#include "cli/attach/tracee.h"

/* What stopping a thread would do to it, from the least harm to the most. */
enum disturbance {
    DISTURBS_NOTHING, /* it waits in a call that goes on as if nothing had happened */
    DISTURBS_WORK,    /* it is running */
    DISTURBS_TIMEOUT, /* it waits in a call whose timeout would begin anew */
    DISTURBS_RESULT,  /* it must be left alone: a transfer would be cut short, or it cannot stop */
};

enum disturbance waits_foresee(pid_t pid, pid_t tid);

/* Some calls fail with EINTR at any stop. This makes such a call of a stopped thread begin anew. */
void waits_take_up(struct tracee *tracee);

#endif
