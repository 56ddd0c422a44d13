/* Has a thread in each kind of wait. It prints "ready", and after a line of input ends the waits
 * that have no deadline. Each thread prints "NAME RESULT ERRNO" and whether it waited long enough.
 * With the argument "main", only the main thread exists, and it sleeps for a second. */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int ends[2];
static sem_t never, posted;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static long in_usleep(void) { return usleep(999999) + usleep(1); }
static long in_nanosleep(void) { return nanosleep(&(struct timespec){1}, NULL); }
static long in_poll(void) { return poll(NULL, 0, 1000); }
static long in_select(void) { return select(0, NULL, NULL, NULL, &(struct timeval){1}); }
static long in_futex(void) {
    return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){1});
}
static long in_sem_timedwait(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return sem_timedwait(&never, &deadline);
}
static long in_sem_wait(void) { return sem_wait(&posted); }
static long in_endless_poll(void) { return poll(&(struct pollfd){ends[0], POLLIN}, 1, -1); }
static long in_epoll(void) {
    int set = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
    return epoll_wait(set, &event, 1, -1);
}
static long in_read(void) { return read(ends[0], &(char){0}, 1); }
static long in_pause(void) { return pause(); }

static volatile sig_atomic_t handled;
static void handle(int number) { handled++; }

#define WAIT(name, is_timed)                                                                       \
    { #name, in_##name, is_timed }
static struct wait {
    const char *name;
    long (*call)(void);
    int is_timed;
    pthread_t thread;
} waits[] = {WAIT(pause, 0),    WAIT(usleep, 1),        WAIT(nanosleep, 1), WAIT(poll, 1),
             WAIT(select, 1),   WAIT(sem_timedwait, 1), WAIT(futex, 1),     WAIT(endless_poll, 0),
             WAIT(sem_wait, 0), WAIT(epoll, 0),         WAIT(read, 0)};
enum { WAITS = sizeof waits / sizeof *waits };

static volatile int is_over, timed_left;

static void *run(void *argument) {
    const struct wait *wait = argument;
    double start = now();
    errno = EDOM;
    long result = wait->call();
    int error = errno;
    printf("%s %ld %d %d\n", wait->name, result, error,
           wait->is_timed ? now() - start > 0.999 : is_over);
    if (wait->is_timed && !__atomic_sub_fetch(&timed_left, 1, __ATOMIC_SEQ_CST))
        fclose(fopen("timed_out", "w"));
    return NULL;
}

int main(int count, char **arguments) {
    setlinebuf(stdout);
    if (count > 1) {
        timed_left = 1;
        puts("ready");
        return run(&waits[1]) != NULL;
    }
    if (pipe(ends))
        return 1;
    signal(SIGUSR1, handle);
    for (int i = 0; i < WAITS; i++)
        timed_left += waits[i].is_timed;
    for (int i = 0; i < WAITS; i++)
        pthread_create(&waits[i].thread, NULL, run, &waits[i]);
    usleep(50000);
    puts("ready");
    getchar();
    is_over = 1;
    close(ends[1]);
    sem_post(&posted);
    pthread_kill(waits[0].thread, SIGUSR1);
    for (int i = 0; i < WAITS; i++)
        pthread_join(waits[i].thread, NULL);
    printf("handled %d\n", handled);
}
