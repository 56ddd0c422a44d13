#include "store/forks.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/patch.h"
#include "store/tracer.h"

static pid_t (*real_fork)(void);
static long (*real_syscall)(long number, long a, long b, long c, long d, long e, long f);
static int (*real_clone)(int (*function)(void *), void *stack, int flags, void *argument,
                         pid_t *parent_tid, void *tls, pid_t *child_tid);

static void wipe(void) { memset(&tracer, 0, sizeof tracer); }

static pid_t wiping_fork(void) {
    pid_t child = real_fork();
    if (child == 0)
        wipe();
    return child;
}

static long wiping_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number != SYS_fork && (number != SYS_clone || a & CLONE_VM || b))
        return real_syscall(number, a, b, c, d, e, f);
    long child = real_syscall(number, a, b, c, d, e, f);
    if (child == 0)
        wipe();
    return child;
}

struct start {
    int (*function)(void *);
    void *argument;
};

static int wipe_and_run(void *pointer) {
    const struct start *start = pointer;
    wipe();
    return start->function(start->argument);
}

/* A child without CLONE_VM has its own copy of `start`, which therefore outlives this call. */
static int wiping_clone(int (*function)(void *), void *stack, int flags, void *argument,
                        pid_t *parent_tid, void *tls, pid_t *child_tid) {
    struct start start = {function, argument};
    bool copies = function && !(flags & CLONE_VM);
    return real_clone(copies ? wipe_and_run : function, stack, flags, copies ? &start : argument,
                      parent_tid, tls, child_tid);
}

/* True if MADV_WIPEONFORK works. An emulator that accepts invalid advice too is taken to ignore all
 * advice. */
static bool kernel_wipes(void) {
    enum { NO_SUCH_ADVICE = -1 };
    return SYS(SYS_madvise, &tracer, sizeof tracer, MADV_WIPEONFORK) == 0 &&
           SYS(SYS_madvise, &tracer, sizeof tracer, NO_SUCH_ADVICE) != 0;
}

void forks_watch(void) {
    if (kernel_wipes())
        return;
    const struct link_map *libc = dynamic_module_named("libc.so");
    /* A patch of _Fork is better than a fork handler, because the page is then zeroed before any of
     * the program's own fork handlers runs. */
    if (!patch_named(libc, "_Fork", wiping_fork, (void **)&real_fork))
        pthread_atfork(NULL, NULL, wipe);
    patch_named(libc, "syscall", wiping_syscall, (void **)&real_syscall);
    patch_named(libc, "clone", wiping_clone, (void **)&real_clone);
}
