#include "cli/background.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch.h"
#include "cli/preload.h"
#include "trace/family.h"
#include "views/terminal.h"

enum { NAP_US = 20000, EXIT_SIGNAL_BASE = 128 };

/* Only the descriptors that are the terminal are replaced. */
static void leave_terminal(int output) {
    setsid();
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(fd == STDIN_FILENO ? nothing : output, fd);
}

G_GNUC_NORETURN static void mind(const struct invocation *invocation, int output) {
    if (output >= 0)
        leave_terminal(output);
    else if (invocation->query.show.json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    struct launch launch;
    GError *error = NULL;
    if (!launch_init(&launch, invocation, LAUNCH_IN_BACKGROUND, &error))
        terminal_complain("%s", error->message);
    _exit(launch_deinit(&launch));
}

static char *find_trace(const struct invocation *invocation) {
    const char *given = invocation->recording.given[SETTING_OUTPUT].text;
    const char *pattern = given ? given : preload_get(SETTING_OUTPUT);
    g_autoptr(GPtrArray) paths =
        family_by_pattern(pattern && *pattern ? pattern : TRACE_DEFAULT_OUTPUT, launch_run());
    return paths->len ? g_strdup(paths->pdata[0]) : NULL;
}

bool background_start(struct background *background, const struct invocation *invocation,
                      bool is_apart, GError **error) {
    *background = (struct background){.is_apart = is_apart, .has_ended = true};
    g_autoptr(GError) cause = NULL;
    int output =
        is_apart ? g_file_open_tmp("alloctrace-XXXXXX.log", &background->output, &cause) : -1;
    if (cause)
        return FAIL(error, "cannot keep the program's output: %s. Set TMPDIR to another folder.",
                    cause->message);
    if (output >= 0)
        fcntl(output, F_SETFD, FD_CLOEXEC);
    launch_run();
    /* With SIGCHLD ignored there would be no status to wait for. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    background->minder = fork();
    if (background->minder == 0) {
        (void)signal(SIGCHLD, inherited);
        mind(invocation, output);
    }
    int failure = errno;
    if (output >= 0)
        close(output);
    if (background->minder < 0)
        return FAIL(error, "cannot start a process: %s.", g_strerror(failure));
    background->has_ended = false;
    return true;
}

bool background_find_trace(struct background *background, const struct invocation *invocation) {
    bool may_come = background_is_running(background);
    background->trace = find_trace(invocation);
    if (!background->trace && may_come)
        g_usleep(NAP_US);
    return background->trace || !may_come;
}

bool background_is_running(struct background *background) {
    if (!background->has_ended)
        background->has_ended = waitpid(background->minder, &background->status, WNOHANG) != 0;
    return !background->has_ended;
}

void background_signal(const struct background *background, int signal) {
    if (background->has_ended)
        return;
    if (!background->is_apart) {
        kill(background->minder, signal);
        return;
    }
    /* The minder is left out, since it would pass the signal on, and the program have it twice. */
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && pid != background->minder && getpgid(pid) == background->minder)
            kill(pid, signal);
    }
}

/* The output is the program's own, so it reaches the terminal as it would have without us. */
static void show_output(const char *path, bool is_whole) {
    enum { MOST_SHOWN = 64 << 10 };
    GStatBuf status;
    g_autofree char *text = NULL;
    size_t size;
    if (is_whole && g_stat(path, &status) == 0 && status.st_size <= MOST_SHOWN &&
        g_file_get_contents(path, &text, &size, NULL) && fwrite(text, 1, size, stdout) == size &&
        fflush(stdout) == 0)
        g_unlink(path);
    else
        terminal_complain("the program's output %s %s", is_whole ? "is in" : "goes to", path);
}

int background_deinit(struct background *background, bool has_survivors) {
    bool is_running = background_is_running(background);
    if (background->output)
        show_output(background->output, !is_running && !has_survivors);
    g_free(background->output);
    g_free(background->trace);
    int status = background->status;
    return is_running            ? 0
           : WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status)
                                 : WEXITSTATUS(status);
}
