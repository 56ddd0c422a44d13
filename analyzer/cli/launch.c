#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/diagnosis.h"
#include "cli/keep.h"
#include "cli/preload.h"
#include "loading/head_start.h"
#include "runtimes/runtimes.h"
#include "trace/family.h"
#include "trace/spool.h"
#include "views/terminal.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

static pid_t program;
static struct steward *steward; /* NULL without --keep */
static char *last_name;         /* the kernel's name for the program when it ended, or NULL */

/* Passes a signal on to the program, unless it came from the terminal, which signals both of us. */
static void pass_on(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_KERNEL && info->si_pid != program)
        kill(program, number);
}

static int wait_for_program(const sigset_t *mask) {
    struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before[G_N_ELEMENTS(passed_signals)];
    for (size_t i = 0; i < G_N_ELEMENTS(passed_signals); i++)
        sigaction(passed_signals[i], &passing, &before[i]);
    sigprocmask(SIG_SETMASK, mask, NULL);
    waitid(P_PID, (id_t)program, &(siginfo_t){0}, WEXITED | WNOWAIT);
    g_autofree char *name_file = g_strdup_printf("/proc/%d/comm", program);
    g_file_get_contents(name_file, &last_name, NULL, NULL);
    int status = 0;
    waitpid(program, &status, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_signals); i++)
        sigaction(passed_signals[i], &before[i], NULL);
    return status;
}

static void announce_run(uint64_t run, const char *pattern) {
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *value = g_strdup_printf(TRACE_RUN_FORMAT, run, (unsigned)getpid(),
                                             trace_checksum(pattern, strlen(pattern)), 0UL, 0UL,
                                             0UL, 0UL, 0UL, "", "", folder);
    g_setenv(TRACE_RUN_VARIABLE, value, true);
}

/* Returns the error number of a failed start, or 0. */
static int run_program(struct launch *launch, char **argv, uint64_t run, const char *pattern,
                       int *status) {
    int failure[2], error = 0;
    if (pipe2(failure, O_CLOEXEC) != 0)
        return errno;
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    /* With SIGCHLD ignored there would be no status to wait for. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    program = fork();
    if (program == 0) {
        (void)signal(SIGCHLD, inherited);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        announce_run(run, pattern);
        execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) > 0 ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    if (program < 0)
        error = errno;
    close(failure[1]);
    if (program > 0 && read(failure[0], &error, sizeof error) != sizeof error)
        error = 0;
    close(failure[0]);
    if (!error && keep_is_wanted())
        steward = steward_start(pattern, run);
    else if (!error && launch->purpose != LAUNCH_IN_BACKGROUND)
        launch->head_start =
            head_start_new(pattern, run, launch->query, launch->purpose == LAUNCH_TO_REPORT);
    if (program > 0)
        *status = wait_for_program(&mask);
    if (launch->head_start)
        head_start_stop(launch->head_start);
    return error;
}

/* An exec by a bare system call leaves no mark in the trace, but it renames the process. */
static bool has_become_another(const struct trace_header *header) {
    g_autofree char *name = g_strdup_printf("%.*s\n", (int)sizeof header->name, header->name);
    return last_name && strcmp(name, last_name) != 0;
}

/* A process cannot note in its own trace which signal killed it, nor an exit that bypassed libc. */
static void note_ending(const char *path, const struct trace_header *header,
                        const struct launch *launch) {
    if (!launch->signal && header->ending != TRACE_RUNNING)
        return;
    const uint32_t ending[] = {launch->signal               ? TRACE_KILLED
                               : has_become_another(header) ? TRACE_REPLACED
                                                            : TRACE_EXITED,
                               (uint32_t)(launch->signal ? launch->signal : launch->status)};
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0 || pwrite(fd, ending, sizeof ending, offsetof(struct trace_header, ending)) < 0)
        terminal_complain("cannot note in %s how the program ended: %s.", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

static const char *obstacle_or(const char *command, const char *otherwise) {
    const char *obstacle = diagnose(command).obstacle;
    return obstacle ? obstacle : otherwise;
}

/* Moves the program's own trace to the front, and reads its header. Returns false if the program
 * has no trace. Its trace need not be the oldest: a launcher that takes no preload may start traced
 * children before it becomes a traced program itself. */
static bool find_own_trace(GPtrArray *paths, struct trace_header *header) {
    for (guint i = 0; i < paths->len; i++) {
        int fd = open(paths->pdata[i], O_RDONLY | O_CLOEXEC);
        bool is_own = fd >= 0 && trace_read_header(fd, paths->pdata[i], header, NULL) &&
                      header->pid == (uint32_t)program && !header->parent_pid;
        if (fd >= 0)
            close(fd);
        if (is_own) {
            g_ptr_array_insert(paths, 0, g_ptr_array_steal_index(paths, i));
            return true;
        }
    }
    return false;
}

static bool is_being_written(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_locked = fd >= 0 && trace_is_being_written(fd);
    if (fd >= 0)
        close(fd);
    return is_locked;
}

/* Some children, such as Python's fork server, exit only when they see that the program has. A
 * daemon never does, so the wait is short. Returns the run's traces. */
static GPtrArray *wait_for_traces(const char *pattern, uint64_t run) {
    enum { NAP_US = 5000, MOST_NAPS = 200 };
    g_autoptr(GPtrArray) paths = family_by_pattern(pattern, run);
    int naps = 0;
    for (guint i = 0; i < paths->len; i++)
        for (; naps < MOST_NAPS && is_being_written(paths->pdata[i]); naps++)
            g_usleep(NAP_US);
    return naps ? family_by_pattern(pattern, run) : g_steal_pointer(&paths);
}

uint64_t launch_run(void) {
    static uint64_t run;
    if (!run)
        run = (uint64_t)g_random_int() << 32 | g_random_int();
    return run;
}

/* Stays beside the processes that have outlived the program, such as a daemon. Returns whether
 * there were any. */
static bool finish_keeping(const char *command) {
    bool stays = steward_has_work(steward);
    if (stays) {
        terminal_complain("%s has ended, and a child of it goes on. This command stays to fold the "
                          "child's trace; if you end it, that trace grows.",
                          command);
        steward_wait(steward);
    }
    g_clear_pointer(&steward, steward_stop);
    return stays;
}

bool launch_init(struct launch *launch, const struct invocation *invocation,
                 enum launch_purpose purpose, GError **error) {
    *launch =
        (struct launch){.status = EXIT_ERROR, .purpose = purpose, .query = &invocation->query};
    char **argv = invocation->arguments;
    if (!preload_set_variables(&invocation->recording, error) || !keep_check(error))
        return false;
    runtimes_prepare(argv[0]);
    if (purpose != LAUNCH_TO_RECORD)
        preload_set(SETTING_QUIET, "1");
    const char *output = preload_get(SETTING_OUTPUT);
    g_autofree char *pattern = g_strdup(output && *output ? output : TRACE_DEFAULT_OUTPUT);
    uint64_t run = launch_run();
    int status = 0, failure = run_program(launch, argv, run, pattern, &status);
    if (failure) {
        launch->status = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        return FAIL(error, "cannot run %s: %s. %s", argv[0], g_strerror(failure),
                    failure == ENOENT ? "Give its path, as in ./prog."
                                      : "Check that it is an executable for this machine.");
    }
    launch->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    launch->status = launch->signal ? EXIT_SIGNAL_BASE + launch->signal : WEXITSTATUS(status);
    launch->traces = wait_for_traces(pattern, run);
    if (steward && finish_keeping(argv[0])) {
        g_ptr_array_unref(launch->traces);
        launch->traces = family_by_pattern(pattern, run);
    }
    if (launch->traces->len == 0)
        return FAIL(
            error, "%s left no trace. %s", argv[0],
            obstacle_or(argv[0], "Unless a message above says why, try: alloctrace doctor"));
    for (guint i = 0; i < launch->traces->len; i++)
        spool_collect(launch->traces->pdata[i]);
    struct trace_header header;
    if (find_own_trace(launch->traces, &header))
        note_ending(launch->traces->pdata[0], &header, launch);
    else
        terminal_complain("only the children of %s are traced. %s", argv[0],
                          obstacle_or(argv[0], ""));
    if (purpose == LAUNCH_TO_RECORD && launch->head_start)
        head_start_store(launch->head_start, launch->traces);
    return true;
}

int launch_deinit(struct launch *launch) {
    g_clear_pointer(&launch->traces, g_ptr_array_unref);
    g_clear_pointer(&launch->head_start, head_start_free);
    if (launch->signal) {
        (void)fflush(NULL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        (void)signal(launch->signal, SIG_DFL);
        (void)raise(launch->signal);
    }
    return launch->status;
}
