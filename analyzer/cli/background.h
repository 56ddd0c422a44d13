/* Runs a program under the tracer while the analyzer does other work. A child of the analyzer, the
 * minder, starts the program and waits for it as `record` does, so the program can outlive the
 * analyzer. */
#ifndef ANALYZER_CLI_BACKGROUND_H
#define ANALYZER_CLI_BACKGROUND_H

#include <sys/types.h>

#include "cli/command.h"

struct background {
    pid_t minder;
    bool has_ended;
    int status;    /* the minder's, from waitpid, which repeats the program's */
    bool is_apart; /* the program has a session of its own, without the terminal */
    char *output;  /* the file that takes what it would write to the terminal, or NULL */
    char *trace;
};

/* Starts the invocation's program. If that cannot be run or traced, the minder says why. */
bool background_start(struct background *background, const struct invocation *invocation,
                      bool is_apart, GError **error);

/* Looks for the program's trace, and sets `trace`. Returns false, after a short wait, if there is
 * none yet but one may still come. */
bool background_find_trace(struct background *background, const struct invocation *invocation);

bool background_is_running(struct background *background);

/* Signals the program. If it is apart, its children get the signal too, as from a terminal. */
void background_signal(const struct background *background, int signal);

/* Shows the program's output, or says where it is, as it must if children of the program survive.
 * Returns the program's exit status, or 0 if it still runs. */
int background_deinit(struct background *background, bool has_survivors);

#endif
