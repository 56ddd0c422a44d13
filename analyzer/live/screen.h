/* Runs the screen of `top`, until the user quits or a signal comes. */
#ifndef ANALYZER_LIVE_SCREEN_H
#define ANALYZER_LIVE_SCREEN_H

#include <signal.h>

#include "live/watch.h"

struct screen_options {
    double interval; /* the seconds between refreshes */
    enum figure order;
    const char *output; /* the file that holds the program's output, or NULL */
    /* If `top` started the program: says whether it still runs, so that quitting must ask what
     * becomes of it. Otherwise NULL. */
    bool (*owns_running_program)(void);
    const volatile sig_atomic_t *signal; /* a handler sets this to end the screen */
};

enum screen_ending { SCREEN_QUIT, SCREEN_STOP_PROGRAM, SCREEN_SIGNALLED };

/* True if standard input and output are a terminal on which the screen can be drawn. */
bool screen_is_possible(void);

/* The terminal is as it was when this returns. */
enum screen_ending screen_run(struct watch *watch, const struct screen_options *options);

#endif
