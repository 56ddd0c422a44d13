/* Spends CPU time in known places, and prints "function microseconds" by the threads' own clocks.
 * With an argument it is unkind to samplers: it blocks and waits for all signals, and sleeps. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "case.h"

static long microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define SPIN(milliseconds)                                                                         \
    long start = microseconds();                                                                   \
    while (microseconds() - start < (milliseconds)*1000L)                                          \
        for (volatile int i = 0; i < 100000; i++)                                                  \
            continue;                                                                              \
    printf("%s %ld\n", __func__, microseconds() - start)

CASE void half(void) { SPIN(1000); }
CASE void fifth(void) { SPIN(400); }
CASE void tenth(void) { SPIN(200); }

CASE void both(void) {
    half();
    tenth();
    keep(NULL);
}

CASE void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    SPIN(400);
    return NULL;
}

CASE void allocating(void) { CHURN(10000000, 100); }

/* Most samples in a loop of allocations hit the tracer, so the program needs time of its own too.
 */
static void allocate_and_spin(void) {
    allocating();
    tenth();
}

static volatile int profiled;
static void count_signal(int number) { profiled++; }

CASE void *with_all_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    SPIN(200);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
    return NULL;
}

CASE void between_sleeps(void) {
    for (int round = 0; round < 300; round++) {
        for (long start = microseconds(); microseconds() - start < 700;)
            continue;
        CHECK(round % 2 ? poll(NULL, 0, 1) == 0 : usleep(100) == 0);
    }
}

CASE void with_own_profiler(void) {
    CHECK(signal(SIGPROF, count_signal) != SIG_ERR);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    SPIN(200);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    CHECK(profiled > 0);
}

static void *wait_for_input(void *fd) {
    char byte;
    CHECK(read(*(int *)fd, &byte, 1) == 1);
    return NULL;
}

/* glibc signals every thread for this, with the signal that the sampler borrows. */
static void change_ids(void) {
    int fds[2];
    pthread_t waiter;
    CHECK(pipe(fds) == 0 && pthread_create(&waiter, NULL, wait_for_input, fds) == 0);
    CHECK(setuid(getuid()) == 0);
    CHECK(write(fds[1], "", 1) == 1);
    pthread_join(waiter, NULL);
}

CASE void in_child(void) { SPIN(200); }

static void be_unkind(void) {
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32 << 10);
    CHECK(pthread_create(&thread, &small, with_all_blocked, NULL) == 0);
    pthread_join(thread, NULL);
    between_sleeps();
    with_own_profiler();
    change_ids();
    (void)fflush(stdout);
    if (fork() == 0) {
        in_child();
        (void)fflush(stdout);
        execl("/bin/true", "true", NULL);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        argv[1][0] == 'a' ? allocate_and_spin() : be_unkind();
        return 0;
    }
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    both();
    fifth();
    pthread_join(thread, NULL);
}
