#include <errno.h>
#include <locale.h>

#include "cli/command.h"
#include "cli/memory.h"
#include "cli/preload.h"
#include "views/terminal.h"

/* With LD_PRELOAD still exported, tracing the analyzer would replace the trace that it reads. */
__attribute__((visibility("default"), used)) const char TRACE_EXEMPT_SYMBOL = 1;

enum { MOST_IN_GROUP = 6 };

/* All commands, under the question that they answer. */
static const struct group {
    const char *question;
    const struct command *commands[MOST_IN_GROUP + 1]; /* ends in NULL */
} groups[] = {
    {"Where does it allocate?",
     {&run_command, &report_command, &tree_command, &source_command, &html_command}},
    {"Why does it allocate?", {&why_command, &hidden_command, &ir_command, &align_command}},
    {"What stays in memory?", {&top_command, &holders_command, &resident_command}},
    {"Where does the time go?", {&compile_time_command}},
    {"Did a change make it worse?", {&diff_command, &check_command}},
    {"How do I get a trace?",
     {&record_command, &attach_command, &pause_command, &resume_command, &snapshot_command,
      &doctor_command}},
    {"How do I measure at a prompt?",
     {&julia_command, &python_command, &kernel_command, &answer_command}},
    {"How do I take the results elsewhere?", {&pack_command, &export_command}},
};

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        for (const struct command *const *command = groups[i].commands; *command; command++)
            if (strcmp((*command)->name, name) == 0)
                return *command;
    return NULL;
}

/* The manual page and the completions in packaging/ take each indented line before "Examples:" for
 * a command. */
static void print_help(FILE *stream) {
    (void)fputs("alloctrace shows where a program allocates, why, and what stays in memory.\n\n"
                "Usage: alloctrace COMMAND [OPTIONS] ...\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        (void)fprintf(stream, "\n%s\n", groups[i].question);
        for (const struct command *const *command = groups[i].commands; *command; command++)
            (void)fprintf(stream, "  %-13s %s\n", (*command)->name, (*command)->summary);
    }
    (void)fputs(
        "\nExamples:\n"
        "  alloctrace run -o app.trace -- ./prog arg\n"
        "  alloctrace why app.trace\n"
        "  alloctrace record --cpu-only -o app.trace -- ./prog; alloctrace report app.trace\n"
        "  LD_PRELOAD=liballoctrace.so ./prog; alloctrace report alloctrace.prog.*.trace\n\n"
        "Each command has its own --help. --preload-path prints where liballoctrace.so is.\n",
        stream);
}

static int print_preload_path(GError **error) {
    g_autofree char *library = preload_find_library(error);
    if (!library)
        return EXIT_ERROR;
    puts(library);
    if (strchr(library, ' '))
        terminal_complain("LD_PRELOAD cannot hold this path, which has a space. Use alloctrace "
                          "record; or put the folder in LD_LIBRARY_PATH and the file's name in "
                          "LD_PRELOAD.");
    return 0;
}

static int dispatch(char **argv, GError **error) {
    const struct command *command = find_command(argv[0]);
    if (!command) {
        g_set_error(error, ALLOCTRACE_ERROR, 0, "unknown command '%s'. See: alloctrace --help",
                    argv[0]);
        return EXIT_ERROR;
    }
    struct invocation invocation;
    int status = invocation_init(&invocation, command, argv, error)
                     ? command->run(&invocation, error)
                     : EXIT_ERROR;
    invocation_deinit(&invocation);
    return status;
}

int main(int argc, char **argv) {
    /* Names are UTF-8 whatever the user's locale, and so is the help. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    memory_exit_when_exhausted();
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (argc < 2) {
        print_help(stderr);
        status = EXIT_ERROR;
    } else if (strcmp(argv[1], "help") == 0 && argc > 2) {
        status = dispatch((char *[]){argv[2], "--help", NULL}, &error);
    } else if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("alloctrace " ALLOCTRACE_VERSION);
    } else if (strcmp(argv[1], "--preload-path") == 0) {
        status = print_preload_path(&error);
    } else {
        status = dispatch(argv + 1, &error);
    }
    if (error)
        terminal_complain("%s", error->message);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        terminal_complain("cannot write the output: %s.", g_strerror(errno));
        return EXIT_ERROR;
    }
    return status;
}
