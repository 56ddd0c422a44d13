#include "cli/session.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/preload.h"

char *session_find(const char *variable, const char *const *names, GError **error) {
    const char *chosen = g_getenv(variable);
    char *path = chosen && *chosen ? g_find_program_in_path(chosen) : NULL;
    for (const char *const *name = names; !path && !(chosen && *chosen) && *name; name++)
        path = g_find_program_in_path(*name);
    if (!path)
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "cannot find %s. Put it on the PATH, or name it in %s.",
                    chosen && *chosen ? chosen : names[0], variable);
    return path;
}

char *session_find_python(GError **error) {
    return session_find("ALLOCTRACE_PYTHON", (const char *[]){"python3", "python", NULL}, error);
}

static void remove_folder(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

/* glibc has closefrom only since 2.34. */
static void close_all(void) {
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    int highest = STDERR_FILENO;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        highest = MAX(highest, (int)g_ascii_strtoull(name, NULL, 10));
    g_clear_pointer(&listing, g_dir_close);
    for (int fd = 0; fd <= highest; fd++)
        close(fd);
}

/* Removes the folder once this process has ended. The analyzer will exec the interpreter, so that
 * the terminal and signals work as usual. A detached process must therefore do the removing. */
static void remove_when_gone(const char *folder) {
    enum { PATIENCE_MS = 1000, PIDFD_OPEN = 434 }; /* without that call, it polls */
    pid_t session = getpid(), child = fork();
    if (child == 0 && setsid() > 0 && fork() == 0) {
        close_all();
        struct pollfd end = {(int)syscall(PIDFD_OPEN, session, 0), POLLIN};
        while (kill(session, 0) == 0 && poll(&end, 1, PATIENCE_MS) <= 0)
            continue;
        remove_folder(folder);
    }
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static void extend(const char *variable, const char *folder, bool has_default) {
    const char *before = g_getenv(variable);
    g_autofree char *value = before || has_default
                                 ? g_strconcat(before ? before : "", ":", folder, NULL)
                                 : g_strdup(folder);
    g_setenv(variable, value, true);
}

/* Execs the program under the tracer, with `ours` before the user's arguments. Returns only after
 * an error. */
static int become(const char *program, const char *const *ours, char **arguments, GError **error) {
    struct recording recording = {.given[SETTING_PAUSED].is_set = true};
    g_autofree char *folder = NULL, *temporary = NULL;
    if (arguments[0] && arguments[1] && strcmp(arguments[0], "-o") == 0) {
        recording.given[SETTING_OUTPUT].text = arguments[1];
        arguments += 2;
    } else if (!preload_get(SETTING_OUTPUT)) {
        if (!(folder = g_dir_make_tmp("alloctrace-XXXXXX", error)))
            return EXIT_ERROR;
        remove_when_gone(folder);
        temporary = g_build_filename(folder, "session.trace", NULL);
        recording.given[SETTING_OUTPUT].text = temporary;
        preload_set(SETTING_QUIET, "1");
    }
    if (!preload_get(SETTING_COMPILER_STACKS))
        preload_set(SETTING_COMPILER_STACKS, "0");
    if (!preload_set_variables(&recording, error))
        return EXIT_ERROR;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, program);
    for (; *ours; ours++)
        g_strv_builder_add(words, *ours);
    for (; *arguments; arguments++)
        g_strv_builder_add(words, *arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    execv(program, argv);
    g_set_error(error, ALLOCTRACE_ERROR, 0, "cannot run %s: %s. Try: alloctrace doctor %s", program,
                g_strerror(errno), program);
    return EXIT_ERROR;
}

static int run_julia(struct invocation *invocation, GError **error) {
    g_autofree char *julia =
        session_find("ALLOCTRACE_JULIA", (const char *[]){"julia", NULL}, error);
    g_autofree char *folder = julia ? preload_find_module("julia", error) : NULL;
    if (!folder)
        return EXIT_ERROR;
    extend("JULIA_LOAD_PATH", folder, true);
    g_autofree char *load = g_strconcat("--load=", folder, "/start.jl", NULL);
    /* juliaup takes a channel, such as +1.10, only as the first word. */
    char **arguments = invocation->arguments;
    const char *channel = arguments[0] && arguments[0][0] == '+' ? *arguments++ : NULL;
    const char *ours[] = {channel, load, NULL};
    return become(julia, ours + !channel, arguments, error);
}

static int run_python(struct invocation *invocation, GError **error) {
    g_autofree char *python = session_find_python(error);
    g_autofree char *folder = python ? preload_find_module("python", error) : NULL;
    if (!folder)
        return EXIT_ERROR;
    extend("PYTHONPATH", folder, false);
    const char *plugins = g_getenv("PYTEST_PLUGINS");
    g_autofree char *more =
        g_strconcat("alloctrace.pytest_plugin", plugins && *plugins ? "," : NULL, plugins, NULL);
    g_setenv("PYTEST_PLUGINS", more, true);
    char **arguments = invocation->arguments;
    bool prompts = g_strv_length(arguments) == (g_strcmp0(arguments[0], "-o") == 0 ? 2 : 0) &&
                   isatty(STDIN_FILENO);
    const char *ours[] = {prompts ? "-ic" : NULL,
                          "import alloctrace.prompt; alloctrace.prompt.start()", NULL};
    return become(python, ours, arguments, error);
}

const struct command julia_command = {
    .name = "julia",
    .arguments = "[-o FILE] [ARGS]",
    .summary = "Start Julia, ready for @alloctrace.",
    .examples = "  alloctrace julia --project\n"
                "  alloctrace julia -o kept.trace script.jl\n",
    .passes_arguments = true,
    .run = run_julia,
};

const struct command python_command = {
    .name = "python",
    .arguments = "[-o FILE] [ARGS]",
    .summary = "Start Python, ready for alloctrace.trace().",
    .examples = "  alloctrace python\n"
                "  alloctrace python -m pytest\n",
    .passes_arguments = true,
    .run = run_python,
};
