/* Catches the signals that ask a command to end, so that it can first put things in order. */
#ifndef ANALYZER_CLI_INTERRUPTION_H
#define ANALYZER_CLI_INTERRUPTION_H

#include <signal.h>

/* The latest such signal, or 0. The command may clear it. */
extern volatile sig_atomic_t interruption;

/* Nonzero if the terminal sent that signal, and so to the whole job. */
extern volatile sig_atomic_t interruption_is_from_terminal;

/* Catches SIGHUP, SIGINT, SIGQUIT and SIGTERM, except those that are ignored. */
void interruption_catch(void);

#endif
