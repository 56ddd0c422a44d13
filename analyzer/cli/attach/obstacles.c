#include "cli/attach/obstacles.h"

#include <alloctrace/programs.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/files.h"
#include "cli/process.h"

#define INSTEAD "start it under alloctrace record --paused."

static bool has_capability(pid_t pid, int capability) {
    g_autofree char *set = target_status(pid, pid, "CapEff");
    return g_ascii_strtoull(set, NULL, 16) >> capability & 1;
}

/* The last of the four ids on the line is the one that counts for files. */
static unsigned file_id(pid_t pid, const char *label) {
    g_autofree char *ids = target_status(pid, pid, label);
    const char *last = strrchr(ids, '\t');
    return last ? (unsigned)strtoul(last, NULL, 10) : 0;
}

const char *obstacles_of_system(void) {
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
    long scope = text ? strtol(text, NULL, 10) : 0;
    if (scope >= 3)
        return "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is 3). Start "
               "programs under alloctrace record --paused.";
    if (scope == 0 || has_capability(getpid(), CAP_SYS_PTRACE))
        return NULL;
    return "Yama keeps ptrace from ordinary users (kernel.yama.ptrace_scope is not 0). Use sudo; "
           "or allow it with: sudo sysctl kernel.yama.ptrace_scope=0";
}

bool obstacles_can_seize_child(void) {
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        _exit(read(ends[0], &(char){0}, 1) < 0);
    }
    bool is_seized = child > 0 && ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0;
    close(ends[0]);
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return is_seized;
}

bool obstacles_check_life(pid_t pid, GError **error) {
    g_autofree char *state = target_status(pid, pid, "State");
    if (!*state)
        return FAIL(error, "there is no process %d. Find the program's pid with: pgrep NAME", pid);
    if (*state == 'Z' || *state == 'X')
        return FAIL(error,
                    "process %d has ended, or at least its main thread has. Next time, " INSTEAD,
                    pid);
    return *state != 'T' ||
           FAIL(error, "process %d is stopped. Let it go on first: kill -CONT %d", pid, pid);
}

static bool check_tracer(pid_t pid, pid_t tid, GError **error) {
    pid_t tracer = (pid_t)target_status_number(pid, tid, "TracerPid");
    g_autofree char *name = process_read_file(tracer, tracer, "comm");
    return !tracer ||
           FAIL(error, "process %d is held by another tracer, %s (pid %d). Detach that first.", pid,
                g_strchomp(name), tracer);
}

bool obstacles_check_process(pid_t pid, GError **error) {
    if (!obstacles_check_life(pid, error))
        return false;
    long leader = target_status_number(pid, pid, "Tgid");
    if (leader != pid)
        return FAIL(error, "%d is a thread. Name its process: alloctrace attach %ld", pid, leader);
    if (pid == getpid())
        return FAIL(error, "process %d is this command. Name another.", pid);
    g_autoptr(GArray) tids = process_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (!check_tracer(pid, tid, error))
            return false;
        if (target_status_number(pid, tid, "Seccomp") == SECCOMP_MODE_STRICT)
            return FAIL(error,
                        "process %d is in seccomp's strict mode, which would kill it for loading "
                        "the tracer. Run it without that.",
                        pid);
    }
    g_autofree char *features = target_status(pid, pid, "x86_Thread_features");
    return !strstr(features, "shstk") ||
           FAIL(error, "process %d has a shadow stack, which attach would upset. Instead, " INSTEAD,
                pid);
}

void obstacles_explain_denial(pid_t pid, pid_t tid, int cause, GError **error) {
    if (!obstacles_check_life(pid, error) || !check_tracer(pid, tid, error))
        return;
    unsigned user = file_id(pid, "Uid");
    const char *limit = obstacles_of_system();
    if (cause != EPERM && cause != EACCES)
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "cannot attach to process %d: %s. Check that it is an ordinary program.", pid,
                    g_strerror(cause));
    else if (user != geteuid() && !has_capability(getpid(), CAP_SYS_PTRACE))
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "no permission to attach to process %d, which belongs to user %u. Use sudo; in "
                    "a container, also start that with --cap-add SYS_PTRACE.",
                    pid, user);
    else
        g_set_error(error, ALLOCTRACE_ERROR, 0, "no permission to attach to process %d. %s", pid,
                    limit ? limit
                          : "It has changed its user or forbidden debuggers, or a sandbox forbids "
                            "ptrace. Use sudo, or " INSTEAD);
}

bool obstacles_check_program(const struct target *target, GError **error) {
    const char *sanitizer, *symbol;
    for (size_t i = 0; (sanitizer = sanitizer_at(i, &symbol)); i++)
        if (target_module_with(target, symbol))
            return FAIL(error, "process %d " SANITIZER_OBSTACLE, target->pid, sanitizer);
    if (target->libc.start)
        return true;
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", target->pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *obstacle = fd >= 0 ? program_obstacle(fd, &(struct stat){0}, 0, 0, read_at) : NULL;
    if (fd >= 0)
        close(fd);
    return FAIL(error, "process %d %s", target->pid,
                obstacle ? obstacle
                         : "has not loaded glibc. If it has only just started, try again; "
                           "otherwise build it for glibc.");
}

static void become_user_of(pid_t pid) {
    g_autofree char *list = target_status(pid, pid, "Groups");
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(gid_t));
    for (char *next = list; g_ascii_isdigit(*g_strchug(next));) {
        gid_t group = (gid_t)strtoul(next, &next, 10);
        g_array_append_val(groups, group);
    }
    uid_t user = file_id(pid, "Uid");
    if (setgroups(groups->len, (gid_t *)groups->data) != 0 || setgid(file_id(pid, "Gid")) != 0 ||
        setuid(user) != 0)
        _exit(0); /* the tracer finds out for itself */
}

/* The error number with which the process would be denied access to the path, or 0. */
static int denial_of(pid_t pid, const char *path, int mode) {
    if (has_capability(pid, CAP_DAC_OVERRIDE) || file_id(pid, "Uid") == geteuid()) {
        g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
        return access(inside, mode) ? errno : 0;
    }
    pid_t child = fork();
    if (child == 0) {
        g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
        int folder = open(root, O_PATH);
        become_user_of(pid);
        _exit(faccessat(folder, path[1] ? path + 1 : ".", mode, 0) ? errno : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

static bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_copy(const char *one, const char *other) {
    g_autofree char *a = NULL, *b = NULL;
    gsize a_size, b_size;
    return g_file_test(other, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(one, &a, &a_size, NULL) &&
           g_file_get_contents(other, &b, &b_size, NULL) && a_size == b_size &&
           memcmp(a, b, a_size) == 0;
}

bool obstacles_check_library(pid_t pid, const char *library, GError **error) {
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, library);
    if (!is_same_file(library, inside) && !is_copy(library, inside))
        return FAIL(error,
                    "process %d has another root or other mounts, and cannot see %s. Install "
                    "alloctrace in its container and attach from there, or copy the library to %s.",
                    pid, library, inside);
    int denial = denial_of(pid, library, R_OK);
    return !denial || FAIL(error,
                           "process %d runs as user %u, who cannot read %s: %s. Install alloctrace "
                           "where every user can read it.",
                           pid, file_id(pid, "Uid"), library, g_strerror(denial));
}

bool obstacles_check_folder(pid_t pid, const char *folder, GError **error) {
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, folder);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return FAIL(error, "there is no folder %s. Make it, or name another place with -o.",
                    folder);
    if (!is_same_file(folder, inside))
        return FAIL(error,
                    "process %d has another root or other mounts, and cannot see %s. With -o, name "
                    "a folder that both see under one path; or attach from inside: nsenter -t %d "
                    "-m alloctrace attach %d",
                    pid, folder, pid, pid);
    int denial = denial_of(pid, folder, W_OK | X_OK);
    return !denial || FAIL(error,
                           "process %d writes the trace itself, and as user %u it cannot write in "
                           "%s: %s. Name another place with -o.",
                           pid, file_id(pid, "Uid"), folder, g_strerror(denial));
}
