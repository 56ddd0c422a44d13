#include "cli/memory.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/command.h"

/* This runs in a signal handler too, and must not allocate. */
static void exit_with_remedy(void) {
    static const char message[] =
        "alloctrace: out of memory. Raise the limit (see ulimit -v), read fewer traces at once, or "
        "record a smaller one with --sample-bytes.\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(EXIT_ERROR);
}

/* Recognizes GLib's messages for exhausted memory. Creating a thread fails when its stack has no
 * room. */
static void handle_fatal_message(const char *domain, GLogLevelFlags level, const char *message,
                                 gpointer unused) {
    if (strstr(message, "failed to allocate") || strstr(message, "creating thread"))
        exit_with_remedy();
    g_log_default_handler(domain, level, message, NULL);
}

/* GLib aborts without logging when it has no memory for the message either. */
static void handle_abort(int number) {
    if (errno == ENOMEM)
        exit_with_remedy();
    (void)raise(number);
}

void memory_exit_when_exhausted(void) {
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                      handle_fatal_message, NULL);
    struct sigaction action = {.sa_handler = handle_abort, .sa_flags = (int)SA_RESETHAND};
    struct sigaction inherited;
    /* If SIGABRT was ignored, it stays so, since a program that we launch must inherit that. */
    if (sigaction(SIGABRT, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &action, NULL);
}
