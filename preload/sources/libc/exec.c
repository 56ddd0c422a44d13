/* A program that takes no preload cannot say so itself, so the one that starts it does. All of
 * libc's ways to start one end in its execve, execveat or fexecve, which are patched. */
#include <alloctrace/programs.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/thread_block.h"
#include "base/environment.h"
#include "base/late.h"
#include "elf/patch.h"
#include "record/pause.h"
#include "snapshot/snapshot.h"
#include "sources/libc/hooks.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/run.h"
#include "store/tracer.h"

#define DESCRIPTORS "/proc/self/fd/"

static bool keeps_preload(char *const *variables) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
            return strstr(*variables, "alloctrace");
    return false;
}

static const char *obstacle_to(const char *path, char *const *variables) {
    struct stat status = {0};
    if (sys_stat(path, &status) < 0 || !S_ISREG(status.st_mode) || sys_access(path, X_OK) < 0)
        return NULL;
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    const char *obstacle =
        program_obstacle(fd, &status, (uid_t)SYS(SYS_getuid), (gid_t)SYS(SYS_getgid), sys_read_at);
    sys_close(fd);
    if (began_late && !obstacle)
        return "was started by a process that was attached to, which passes no preload on. Attach "
               "to it too, or start the first program with alloctrace record.";
    return obstacle || keeps_preload(variables)
               ? obstacle
               : "was started with no LD_PRELOAD in its environment. Pass that on, with the "
                 "ALLOCTRACE_ variables.";
}

/* Before glibc 2.34, this function is in libpthread. */
#pragma weak pthread_getcpuclockid

/* libc learns the new thread id after fork, but not after vfork or in posix_spawn. It shows the id
 * that it knows in the number of the thread's CPU clock. */
static bool may_share_parents_memory(void) {
    if (!pthread_getcpuclockid)
        return thread_block_read(THREAD_BLOCK_TID) != sys_tid();
    clockid_t clock = 0;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 ||
           (uint32_t) ~(clock >> 3) != sys_tid();
}

/* After vfork or in posix_spawn, this writes to the parent's trace. */
static void note_obstacle(const char *name, const char *obstacle) {
    bool was_started = tracer_state() != TRACER_UNSTARTED;
    if (!tracer_start())
        return;
    /* The parent will go on writing the trace that was begun here, so no later image may take it
     * up. */
    if (!was_started && may_share_parents_memory())
        memset(&file_header->birth.ticks, 0xff, sizeof file_header->birth.ticks);
    char text[512];
    (void)snprintf(text, sizeof text, "%s %s", name, obstacle);
    CATALOG_ADD(RECORD_PROCESS, NUMBER(clock_ns(CLOCK_REALTIME)), NUMBER(PROCESS_UNTRACED),
                NUMBER(sys_pid()), NUMBER(0), TEXT(text));
}

static bool change_ending(uint32_t from, uint32_t to) {
    if (!__atomic_compare_exchange_n(&file_header->ending, &from, to, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        return false;
    file_ship(false);
    return true;
}

/* Every exec is taken for one into an untraced program, until a traced one takes the trace up.
 * Returns whether the trace was so marked. */
static bool before_exec(const char *path, char *const *variables) {
    bool is_followed = (tracer_owns_trace() || run_has_children()) && !(began_late && all_paused());
    const char *obstacle = is_followed ? obstacle_to(path, variables) : NULL;
    if (obstacle) {
        char target[256] = "";
        if (strncmp(path, DESCRIPTORS, strlen(DESCRIPTORS)) == 0)
            sys_readlink(path, target, sizeof target - 1);
        note_obstacle(*target ? target : path, obstacle);
    }
    if (!tracer_owns_trace() || !change_ending(TRACE_RUNNING, TRACE_REPLACED))
        return false;
    snapshot_before_exec();
    return true;
}

/* The hooks replace libc's functions whole, so they make the system call and set errno. */
static int after_failed_exec(bool was_marked, long result) {
    if (was_marked)
        change_ending(TRACE_REPLACED, TRACE_RUNNING);
    errno = (int)-result;
    return -1;
}

static int traced_execve(const char *path, char *const *arguments, char *const *variables) {
    bool was_marked = before_exec(path, variables);
    return after_failed_exec(was_marked, SYS(SYS_execve, path, arguments, variables));
}

static bool before_exec_at(int fd, const char *path, char *const *variables) {
    char whole[PATH_MAX];
    if (!sys_readable((uintptr_t)path & -(uintptr_t)WORD) || fd == AT_FDCWD || *path == '/')
        return before_exec(path, variables);
    (void)snprintf(whole, sizeof whole, DESCRIPTORS "%d%s%s", fd, *path ? "/" : "", path);
    return before_exec(whole, variables);
}

static int traced_execveat(int fd, const char *path, char *const *arguments, char *const *variables,
                           int flags) {
    bool was_marked = before_exec_at(fd, path, variables);
    return after_failed_exec(was_marked, SYS(SYS_execveat, fd, path, arguments, variables, flags));
}

static int traced_fexecve(int fd, char *const *arguments, char *const *variables) {
    if (fd < 0 || !arguments || !variables)
        return after_failed_exec(false, -EINVAL);
    return traced_execveat(fd, "", arguments, variables, AT_EMPTY_PATH);
}

static void install(void) {
    const struct link_map *libc = dynamic_module_named("libc.so");
    patch_replace(dynamic_find_in(libc, "execve"), traced_execve);
    patch_replace(dynamic_find_in(libc, "execveat"), traced_execveat);
    patch_replace(dynamic_find_in(libc, "fexecve"), traced_fexecve);
}

const struct source exec_hooks_source = {.install = install};
