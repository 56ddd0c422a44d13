/* While the main thread allocates, a thread waits in sigwait, children end, and a timer's handler
 * allocates. Prints "function allocations bytes leaked_bytes". */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

enum { SIGNALS = 100, HANDLER_SIZE = 900 };

static volatile sig_atomic_t ended, ticks, done;

static void on_child(int number) {
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ended++;
}

/* Safe in glibc, since blocks of this size come from the thread's cache and no one else's do. */
CASE void on_tick(int number) {
    CHURN(1, HANDLER_SIZE);
    ticks++;
}

static void *wait_for_signals(void *set) {
    for (int i = 0, number; i < SIGNALS; i++) {
        pid_t child = vfork();
        if (child == 0)
            _exit(0);
        CHECK(kill(getpid(), SIGUSR1) == 0 && sigwait(set, &number) == 0);
    }
    done = 1;
    return NULL;
}

CASE long busy(void) {
    long count = 0;
    for (; !done || ended < SIGNALS || ticks < 2000; count++)
        CHURN(1, 8);
    return count;
}

int main(void) {
    sigset_t all, waited;
    sigfillset(&all);
    sigemptyset(&waited);
    sigaddset(&waited, SIGUSR1);
    CHURN(1, HANDLER_SIZE);
    CHECK(signal(SIGCHLD, on_child) != SIG_ERR && signal(SIGALRM, on_tick) != SIG_ERR);
    pthread_t waiter;
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_create(&waiter, NULL, wait_for_signals, &waited);
    pthread_sigmask(SIG_SETMASK, &waited, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long count = busy();
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_join(waiter, NULL);
    printf("busy %ld %ld 0\non_tick %d %d 0\n", count, 8 * count, ticks, ticks * HANDLER_SIZE);
    return 0;
}
