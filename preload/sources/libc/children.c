/* What a process learns of the ends of others. A child that exits by a bare system call, or dies of
 * a signal, cannot note that in its own trace, so the process that waits for it does. The sender of
 * a signal notes that too, which tells a pool's shutdown from a crash. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/tracer.h"

static struct {
    __typeof__(wait4) *wait4;
    __typeof__(waitid) *waitid;
    __typeof__(waitpid) *waitpid; /* set only before glibc 2.31 */
} next;

static void note(uint64_t unix_ns, enum process_event event, pid_t pid, int value) {
    if (tracer_owns_trace())
        CATALOG_ADD(RECORD_PROCESS, NUMBER(unix_ns), NUMBER(event), NUMBER(pid), NUMBER(value),
                    TEXT(""));
}

static pid_t note_ending(pid_t child, const int *status) {
    if (child > 0 && WIFEXITED(*status))
        note(clock_ns(CLOCK_REALTIME), PROCESS_EXITED, child, WEXITSTATUS(*status));
    else if (child > 0 && WIFSIGNALED(*status))
        note(clock_ns(CLOCK_REALTIME), PROCESS_KILLED, child, WTERMSIG(*status));
    return child;
}

static pid_t traced_wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    upcalls.resolve();
    int unwanted = 0;
    status = status ? status : &unwanted;
    return note_ending(next.wait4(pid, status, options, usage), status);
}

EXPORT __typeof__(wait4) wait4 __attribute__((alias("traced_wait4")));

EXPORT pid_t wait3(int *status, int options, struct rusage *usage) {
    return traced_wait4(-1, status, options, usage);
}

static pid_t traced_waitpid(pid_t pid, int *status, int options) {
    if (!next.waitpid)
        return traced_wait4(pid, status, options, NULL);
    int unwanted = 0;
    status = status ? status : &unwanted;
    return note_ending(next.waitpid(pid, status, options), status);
}

static pid_t traced_wait(int *status) { return traced_waitpid(-1, status, 0); }

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    upcalls.resolve();
    int result = next.waitid(type, id, info, options);
    if (result != 0 || !info || !info->si_pid)
        return result;
    if (info->si_code == CLD_EXITED)
        note(clock_ns(CLOCK_REALTIME), PROCESS_EXITED, info->si_pid, info->si_status);
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        note(clock_ns(CLOCK_REALTIME), PROCESS_KILLED, info->si_pid, info->si_status);
    return result;
}

/* A signal to a child that has died already succeeds, but is not what ended it. */
static bool is_dead_child(pid_t pid) {
    siginfo_t info = {0};
    return SYS(SYS_waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT, NULL) == 0 &&
           info.si_pid;
}

/* A signal to a group is noted for the group's leader. */
static int traced_kill(pid_t pid, int number) {
    pid_t target = pid < 0 ? (pid_t)(0U - (unsigned)pid) : pid;
    bool ends = target > 1 &&
                (number == SIGTERM || number == SIGKILL || number == SIGINT || number == SIGHUP) &&
                !is_dead_child(target);
    uint64_t unix_ns = clock_ns(CLOCK_REALTIME);
    long result = SYS(SYS_kill, pid, number);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (ends)
        note(unix_ns, PROCESS_SIGNALLED, target, number);
    return 0;
}

static void resolve(void) {
    RESOLVE_NEXT(next, wait4);
    RESOLVE_NEXT(next, waitid);
}

/* Before glibc 2.31, a thread cannot be cancelled in wait4, so waitpid itself must still be called.
 * libpthread then has a waitpid and a wait of its own too. */
static bool patch_waitpid(const struct link_map *libc) {
    if (strverscmp(gnu_get_libc_version(), "2.31") >= 0)
        return patch_replace(dynamic_find_in(libc, "waitpid"), traced_waitpid);
    const struct link_map *threads = dynamic_module_named("libpthread.so");
    return patch_named(libc, "waitpid", traced_waitpid, (void **)&next.waitpid) &&
           (!threads || (patch_replace(dynamic_find_in(threads, "waitpid"), traced_waitpid) &&
                         patch_replace(dynamic_find_in(threads, "wait"), traced_wait)));
}

/* system and pclose call libc's own waitpid, which only a patch can catch. Another preload's wait4
 * might call it too, and would then never return. */
static void install(void) {
    const struct link_map *libc = dynamic_module_named("libc.so");
    bool is_patched = patch_replace(dynamic_find_in(libc, "kill"), traced_kill);
    if (dynamic_find_next("wait4").module == libc)
        is_patched &=
            patch_waitpid(libc) && patch_replace(dynamic_find_in(libc, "wait"), traced_wait);
    if (!is_patched)
        catalog_note("libc's code could not be patched, so a process that was ended by its parent, "
                     "or replaced by an untraced program, may be reported as crashed. Under "
                     "systemd, turn MemoryDenyWriteExecute off while you trace.");
}

static void capture(void) {
    CAPTURE(next, wait4);
    CAPTURE(next, waitid);
}

const struct source child_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install};
