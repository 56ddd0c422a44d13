#include "cli/attach.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#include "base/numbers.h"
#include "cli/attach/injection.h"
#include "cli/attach/obstacles.h"
#include "cli/keep.h"
#include "cli/preload.h"
#include "cli/process.h"
#include "views/terminal.h"

static double duration = NAN, patience = 5;
static gboolean trusts_seccomp;

static const GOptionEntry options[] = {
    {"duration", 0, 0, G_OPTION_ARG_DOUBLE, &duration, "Record for this many seconds, then pause",
     "S"},
    {"wait", 0, 0, G_OPTION_ARG_DOUBLE, &patience,
     "Look this long for a safe moment to attach (5 seconds)", "S"},
    {"trust-seccomp", 0, 0, G_OPTION_ARG_NONE, &trusts_seccomp,
     "Take it that the process's seccomp filter allows the tracer's calls", NULL},
    {0},
};

/* A traced process has its trace's header in a shared mapping. Returns that file's path, or NULL.
 */
static char *find_trace(const struct target *target, struct trace_header *header) {
    g_autofree char *maps = process_read_file(target->pid, target->pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    for (char **line = lines; *line; line++) {
        const char *path = strchr(*line, '/');
        if (path && strstr(*line, " rw-s 00000000 ") && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            trace_peek_header(path, header) && process_find(header) == target->pid)
            return g_strdup(path);
    }
    return NULL;
}

/* The trace's name starts from our folder, as the user expects, and not from the target's. */
static char *output_pattern(void) {
    const char *output = preload_get(SETTING_OUTPUT);
    output = output && *output ? output : TRACE_DEFAULT_OUTPUT;
    g_autofree char *given = g_path_get_dirname(output), *name = g_path_get_basename(output);
    g_autofree char *folder = realpath(given, NULL);
    return folder ? g_build_filename(folder, name, NULL) : g_canonicalize_filename(output, NULL);
}

static bool write_settings(struct attach_request *request, const char *output, GError **error) {
    size_t used = 0, room = sizeof request->settings - 1;
    for (enum setting_id id = 0; id < SETTING_COUNT && used < room; id++) {
        const char *value = id == SETTING_OUTPUT ? output : preload_get(id);
        if (value)
            used += (size_t)snprintf(request->settings + used, room - used, "%s=%s",
                                     setting_at(id)->variable, value) +
                    1;
    }
    return used < room || FAIL(error, "the options are too long. Give -o a shorter path.");
}

/* A process that has a tracer already is given that one again, since two would not get along. */
static char *choose_library(const struct target *target, GError **error) {
    const struct target_module *loaded = target_module_with(target, ATTACH_FUNCTION);
    if (!loaded)
        loaded = target_module_with(target, "alloctrace_pause");
    if (loaded && g_str_has_suffix(loaded->path, " (deleted)")) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "process %d has a tracer loaded whose file has been replaced since. Use "
                    "alloctrace resume on its trace.",
                    target->pid);
        return NULL;
    }
    if (loaded)
        return g_strdup(loaded->path);
    g_autofree char *found = preload_find_library(error);
    g_autofree char *library = found ? realpath(found, NULL) : NULL;
    return found && obstacles_check_library(target->pid, library ? library : found, error)
               ? g_strdup(library ? library : found)
               : NULL;
}

static bool attach_to(struct target *target, bool insists_on_output, struct attachment *attachment,
                      GError **error) {
    struct trace_header header;
    g_autofree char *trace = find_trace(target, &header), *output = output_pattern();
    g_autofree char *folder = g_path_get_dirname(output);
    if (trace && insists_on_output && !*header.spool && !strchr(output, '%') &&
        strcmp(trace, output) != 0)
        return FAIL(error,
                    "process %d has a trace already, %s, and cannot begin another. Attach without "
                    "-o to go on with that one.",
                    target->pid, trace);
    if (!obstacles_check_program(target, error))
        return false;
    g_autofree char *library = choose_library(target, error);
    if (!library ||
        (!trace && !strchr(folder, '%') && !obstacles_check_folder(target->pid, folder, error)))
        return false;
    g_autofree struct injection *injection = g_new0(struct injection, 1);
    *injection = (struct injection){.library = library,
                                    .patience = patience,
                                    .trusts_seccomp = trusts_seccomp,
                                    .request.version = ATTACH_VERSION};
    /* dlopen allocates even for a loaded library, and the trace would show that as a leak. */
    const struct target_module *tracer = trace ? target_module_with(target, ATTACH_FUNCTION) : NULL;
    if (tracer)
        injection->entry_point = target_address_of(target, tracer, ATTACH_FUNCTION);
    const struct attach_request *request = &injection->request;
    if (!write_settings(&injection->request, output, error) ||
        !injection_run(injection, target, error))
        return false;
    if (request->result != ATTACH_STARTED && request->result != ATTACH_RESUMED)
        return FAIL(error, "cannot trace process %d. %s", target->pid, request->text);
    *attachment = (struct attachment){.trace = g_strdup(request->text),
                                      .was_traced = request->result == ATTACH_RESUMED,
                                      .was_recording = trace && !header.paused,
                                      .stopped_us = injection->stopped_us};
    return true;
}

static bool start(pid_t pid, bool insists_on_output, struct attachment *attachment,
                  GError **error) {
    struct target target;
    if (!obstacles_check_process(pid, error))
        return false;
    if (!target_init(&target, pid)) {
        obstacles_explain_denial(pid, pid, errno, error);
        return false;
    }
    bool is_attached = attach_to(&target, insists_on_output, attachment, error);
    target_deinit(&target);
    return is_attached;
}

bool attach_start(pid_t pid, const struct recording *recording, struct attachment *attachment,
                  GError **error) {
    return preload_export_settings(recording, error) && keep_check(error) &&
           start(pid, false, attachment, error);
}

bool attach_pause(const char *trace, GError **error) {
    return pause_command.run(&(struct invocation){.arguments = (char *[]){(char *)trace, NULL}},
                             error) == 0;
}

static void print_start(pid_t pid, const struct attachment *attachment) {
    g_autofree char *name = process_read_file(pid, pid, "comm");
    print(BOLD, "%s %s (pid %d) in %s",
          attachment->was_recording ? "Already recording"
          : attachment->was_traced  ? "Again recording"
                                    : "Recording",
          g_strchomp(name), pid, attachment->trace);
    newline();
    print(DIM, "Attaching held one thread for %.1f ms. %s", (double)attachment->stopped_us / 1000,
          attachment->was_traced ? "The trace keeps the options that it began with."
                                 : "Blocks from before now are not in the trace.");
    newline();
    (void)fflush(stdout);
}

static void print_step(const char *purpose, const char *command, const char *trace) {
    g_autofree char *word = text_for_shell(trace);
    print(PLAIN, "  %-22s alloctrace %s %s", purpose, command, word);
    newline();
}

/* Returns early if the process ends, or if the user interrupts. */
static void wait_for(pid_t pid, double seconds) {
    enum { LOOK_NS = 50 * 1000 * 1000 };
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    g_autoptr(GTimer) timer = g_timer_new();
    for (double left; (left = seconds - g_timer_elapsed(timer, NULL)) > 0;) {
        g_autofree char *state = target_status(pid, pid, "State");
        struct timespec nap = {.tv_nsec = (long)MIN(left * 1e9, LOOK_NS)};
        if (!*state || *state == 'Z' || sigtimedwait(&ending, NULL, &nap) > 0)
            return;
    }
}

static bool check_arguments(char *const *arguments, pid_t *pid, GError **error) {
    guint64 number = 0;
    if (arguments[1] || !g_ascii_string_to_unsigned(arguments[0], 10, 1, INT_MAX, &number, NULL))
        return FAIL(error, "attach takes one pid, and '%s' is not that. Find it with: pgrep NAME",
                    arguments[arguments[1] ? 1 : 0]);
    *pid = (pid_t)number;
    if (duration <= 0 || isinf(duration))
        return FAIL(error, "--duration: give a number of seconds above 0, such as 30.");
    return (patience >= 0 && patience < INT_MAX) ||
           FAIL(error, "--wait: give a number of seconds, such as 30.");
}

static int run(struct invocation *invocation, GError **error) {
    pid_t pid;
    struct attachment attachment;
    if (!check_arguments(invocation->arguments, &pid, error) ||
        !preload_export_settings(&invocation->recording, error) || !keep_check(error) ||
        !start(pid, invocation->recording.given[SETTING_OUTPUT].text, &attachment, error))
        return EXIT_ERROR;
    g_autofree char *trace = attachment.trace;
    print_start(pid, &attachment);
    struct steward *steward = keep_is_wanted() ? steward_start_beside(trace, error) : NULL;
    if (*error) {
        if (!attachment.was_recording)
            attach_pause(trace, NULL);
        return EXIT_ERROR;
    }
    if (isnan(duration)) {
        print_step("Watch it:", "top", trace);
        print_step("See what it keeps:", "report --metric live", trace);
        print_step("Stop recording:", "pause", trace);
        if (!steward)
            return 0;
        print(PLAIN, "This command stays to fold old events. Ending it pauses the recording.");
        newline();
        (void)fflush(stdout);
    }
    wait_for(pid, isnan(duration) ? INFINITY : duration);
    print(PLAIN, attach_pause(trace, NULL) ? "Recording is paused." : "The program has ended.");
    newline();
    g_clear_pointer(&steward, steward_stop);
    print_step("See what it kept:", "report --metric live", trace);
    return 0;
}

const struct command attach_command = {
    .name = "attach",
    .arguments = "PID",
    .summary = "Begin to record a program that is running already.",
    .examples = "  alloctrace attach 4242 -o server.trace\n"
                "  alloctrace attach $(pgrep redis-server) --duration 30\n",
    .fewest_arguments = 1,
    .records = true,
    .takes_pid = true,
    .options = options,
    .run = run,
};
