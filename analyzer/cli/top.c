/* The command top. It gets a growing trace from a path, a pid or a command, and shows it on a
 * screen or in printed reports. */
#include <poll.h>

#include "cli/attach.h"
#include "cli/background.h"
#include "cli/interruption.h"
#include "cli/keep.h"
#include "live/figures.h"
#include "live/report.h"
#include "live/screen.h"
#include "views/terminal.h"

static char *pid_text, *interval_text, *sort_name;

static const GOptionEntry options[] = {
    {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &pid_text,
     "Watch this process, and attach to it unless it is traced", "PID"},
    {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval_text,
     "Refresh this often: by default 1 on a terminal, and otherwise 5", "SECONDS"},
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort_name, "Order by live, growth, allocations or bytes",
     "NAME"},
    {0},
};

/* The program that top started; its minder is 0 if there is none. */
static struct background program = {.has_ended = true};

static bool owns_running_program(void) { return background_is_running(&program); }

static bool choose_order(const struct presentation *show, enum figure *order, GError **error) {
    const char *names[FIGURE_COUNT + 1] = {0};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        names[figure] = figure_infos[figure].name;
    int index = !show->has_metric || show->metric == METRIC_LEAKED ? FIGURE_LIVE
                : show->metric == METRIC_ALLOCATIONS               ? FIGURE_ALLOCATIONS
                : show->metric == METRIC_BYTES                     ? FIGURE_BYTES
                                                                   : -1;
    if (index < 0)
        return FAIL(error, "top cannot order by --metric %s. Use --sort, or: alloctrace report",
                    metrics[show->metric].name);
    if (sort_name && !parse_choice("sort", sort_name, names, &index, error))
        return false;
    *order = (enum figure)index;
    return true;
}

static bool has_recording_options(const struct recording *recording) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (recording->given[id].text || recording->given[id].is_set)
            return true;
    return false;
}

/* All of this is checked before a program is started or attached to. */
static bool check_usage(const struct invocation *invocation, GError **error) {
    const struct filters *filter = &invocation->query.filter;
    if (!pid_text == !invocation->arguments[0])
        return FAIL(error, "name one thing to watch. Usage: alloctrace top [OPTIONS] %s",
                    top_command.arguments);
    if (!pid_text && !invocation->has_separator && has_recording_options(&invocation->recording))
        return FAIL(error, "the options of record need -p PID, or a command after '--'. A trace "
                           "keeps those that it was started with.");
    if (filter->from || filter->has_to || filter->timed.file || filter->region_entry ||
        invocation->query.show.per_entry)
        return FAIL(error, "top shows the present, so it takes no --from, --to, --timed, "
                           "--per-entry or entry of a region. Use: alloctrace report");
    return true;
}

/* Returns true if a signal has come that ends top. While a program of ours runs, the signal is for
 * that, and top goes on until the program ends. */
static bool take_interruption(void) {
    int signal = interruption;
    if (!signal || !owns_running_program())
        return signal;
    interruption = 0;
    if (program.is_apart || !interruption_is_from_terminal)
        background_signal(&program, signal);
    return false;
}

/* Looks for the program's end at least once a second, however long the interval is. */
static void wait_for_report(struct watch *watch, gint64 due) {
    enum { LONGEST_NAP_MS = 1000 };
    for (gint64 left; (left = due - g_get_monotonic_time()) > 0;) {
        poll(NULL, 0, (int)MIN(left / 1000 + 1, LONGEST_NAP_MS));
        if (take_interruption() || g_get_monotonic_time() >= due)
            return;
        tail_read(&watch->tail);
        if (!watch->tail.is_written)
            return;
    }
}

static bool print_reports(struct watch *watch, const struct screen_options *shown, GError **error) {
    /* A program that has only just begun has nothing to report yet. */
    bool is_due = watch->has_ended || watch->seconds >= MIN(shown->interval, 1);
    for (gint64 due = g_get_monotonic_time();; is_due = true) {
        if (is_due)
            watch_report(watch, shown->order);
        if (fflush(stdout) != 0 || watch->has_ended || take_interruption())
            return true;
        due = MAX(due + (gint64)(shown->interval * G_USEC_PER_SEC), g_get_monotonic_time());
        wait_for_report(watch, due);
        if (!watch_refresh(watch, false, error))
            return false;
    }
}

/* Waits for the end of a program that has been signalled. One more signal ends the wait. */
static void stop_program(int signal) {
    enum { NAP_MS = 20, PATIENT_NAPS = 100 };
    interruption = 0;
    background_signal(&program, signal);
    for (int naps = 0; owns_running_program() && !interruption; naps++) {
        if (naps == PATIENT_NAPS)
            terminal_complain("waiting for the program to end. Ctrl-C leaves it running.");
        poll(NULL, 0, NAP_MS);
    }
}

/* Sets `pid` to the first process that may still run, or to 0. */
static bool show(char *const *traces, const struct query *query, bool has_screen,
                 const struct screen_options *shown, pid_t *pid, GError **error) {
    struct watch watch;
    bool is_sound = watch_init(&watch, traces, query,
                               has_screen ? MAX(WATCH_WINDOW, shown->interval) : 0, error);
    if (is_sound) {
        interruption_catch();
        enum screen_ending ending = has_screen ? screen_run(&watch, shown) : SCREEN_QUIT;
        if (!has_screen)
            is_sound = print_reports(&watch, shown, error);
        if (ending != SCREEN_QUIT && owns_running_program())
            stop_program(ending == SCREEN_STOP_PROGRAM ? SIGTERM
                         : interruption                ? interruption
                                                       : SIGHUP);
        tail_read(&watch.tail);
        *pid = tail_running_pid(&watch.tail);
    }
    watch_deinit(&watch);
    return is_sound;
}

static void say_what_remains(const char *trace, pid_t pid, bool has_children) {
    g_autofree char *word = text_for_shell(trace);
    if (pid)
        terminal_complain("process %d goes on, and so does its trace. Watch it again with: "
                          "alloctrace top%s %s",
                          pid, has_children ? " --children" : "", word);
    else
        terminal_complain("the program has ended. Read its trace with: alloctrace report%s %s",
                          has_children ? " --children" : "", word);
}

static int watch_command(struct invocation *invocation, bool has_screen,
                         struct screen_options *shown, GError **error) {
    invocation->query.filter.children = true;
    if (!background_start(&program, invocation, has_screen, error))
        return EXIT_ERROR;
    interruption_catch();
    /* A reader of the reports that goes away must not leave the program without a word. */
    (void)signal(SIGPIPE, SIG_IGN);
    while (!background_find_trace(&program, invocation))
        take_interruption();
    shown->output = program.output;
    shown->owns_running_program = owns_running_program;
    pid_t pid = 0;
    g_autofree char *trace = g_strdup(program.trace);
    bool is_sound =
        !trace || show((char *[]){trace, NULL}, &invocation->query, has_screen, shown, &pid, error);
    /* The minder ends a moment after the program, and has its exit status. */
    for (int naps = 0; is_sound && !pid && owns_running_program() && (!has_screen || naps < 200);
         naps++) {
        take_interruption();
        poll(NULL, 0, 10);
    }
    if (!is_sound && owns_running_program())
        g_prefix_error(error, "the program goes on, and is traced into %s, but ", trace);
    int status = background_deinit(&program, pid);
    if (trace && is_sound)
        say_what_remains(trace, pid, true);
    return is_sound ? status : EXIT_ERROR;
}

static int watch_process(const struct invocation *invocation, bool has_screen,
                         const struct screen_options *shown, GError **error) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(pid_text, 10, 1, G_MAXINT, &number, NULL))
        return FAIL(error, "--pid: '%s' is not the number of a process.", pid_text) + EXIT_ERROR;
    struct attachment attachment;
    if (!attach_start((pid_t)number, &invocation->recording, &attachment, error))
        return EXIT_ERROR;
    /* Neither a signal nor a reader that goes away may leave the process attached. */
    interruption_catch();
    (void)signal(SIGPIPE, SIG_IGN);
    g_autofree char *trace = attachment.trace, *word = text_for_shell(trace);
    pid_t pid = 0;
    struct steward *steward = keep_is_wanted() ? steward_start_beside(trace, error) : NULL;
    bool is_sound = !*error && show((char *[]){trace, NULL}, &invocation->query, has_screen, shown,
                                    &pid, error);
    g_clear_pointer(&steward, steward_stop);
    if (!attachment.was_recording && attach_pause(trace, NULL))
        terminal_complain("process %s goes on, and is no longer recorded. Read its trace with: "
                          "alloctrace report %s",
                          pid_text, word);
    else if (is_sound)
        say_what_remains(trace, pid, invocation->query.filter.children);
    return is_sound ? 0 : EXIT_ERROR;
}

static int run(struct invocation *invocation, GError **error) {
    struct screen_options shown = {.signal = &interruption};
    if (!check_usage(invocation, error) ||
        !choose_order(&invocation->query.show, &shown.order, error) ||
        (interval_text && !tail_parse_interval(interval_text, &shown.interval, error)))
        return EXIT_ERROR;
    bool has_screen = !invocation->query.show.json && screen_is_possible();
    if (!interval_text)
        shown.interval = has_screen ? 1 : 5;
    if (pid_text)
        return watch_process(invocation, has_screen, &shown, error);
    if (invocation->has_separator)
        return watch_command(invocation, has_screen, &shown, error);
    pid_t pid = 0;
    if (!show(invocation->arguments, &invocation->query, has_screen, &shown, &pid, error))
        return EXIT_ERROR;
    if (has_screen && pid)
        say_what_remains(invocation->arguments[0], pid, invocation->query.filter.children);
    return 0;
}

/* Options may follow a trace, since only "--" begins a command. */
static void allow_late_options(GOptionContext *context) {
    g_option_context_set_strict_posix(context, false);
}

const struct command top_command = {
    .name = "top",
    .arguments = "TRACE... | -p PID | -- CMD...",
    .summary = "Watch a running program's memory, live.",
    .examples = "  alloctrace top -- ./server --port 8080\n"
                "  alloctrace top -p 4242 --sort growth\n"
                "  alloctrace top server.trace --interval 60 --json >> memory.jsonl\n",
    .queries = true,
    .records = true,
    .add_options = allow_late_options,
    .options = options,
    .run = run,
};
