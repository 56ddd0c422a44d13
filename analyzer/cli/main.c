#include <errno.h>
#include <locale.h>

#include "cli/command.h"
#include "cli/memory.h"
#include "cli/preload.h"
#include "views/terminal.h"

/* With LD_PRELOAD still exported, tracing the analyzer would replace the trace that it reads. */
__attribute__((visibility("default"), used)) const char TRACE_EXEMPT_SYMBOL = 1;

static const struct command *const commands[] = {
    &run_command,      &record_command,   &top_command,          &report_command, &why_command,
    &holders_command,  &resident_command, &tree_command,         &source_command, &hidden_command,
    &ir_command,       &align_command,    &compile_time_command, &html_command,   &diff_command,
    &check_command,    &export_command,   &attach_command,       &pause_command,  &resume_command,
    &snapshot_command, &pack_command,     &julia_command,        &python_command, &kernel_command,
    &doctor_command,   &answer_command};

static void print_help(FILE *stream) {
    (void)fputs("alloctrace shows where a program allocates.\n\n"
                "Usage: alloctrace COMMAND [OPTIONS] ...\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(stream, "  %-13s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs(
        "\nExamples:\n"
        "  alloctrace run -- ./prog arg\n"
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
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(commands[i]->name, argv[0]) != 0)
            continue;
        struct invocation invocation;
        int status = invocation_init(&invocation, commands[i], argv, error)
                         ? commands[i]->run(&invocation, error)
                         : EXIT_ERROR;
        invocation_deinit(&invocation);
        return status;
    }
    g_set_error(error, ALLOCTRACE_ERROR, 0, "unknown command '%s'. See: alloctrace --help",
                argv[0]);
    return EXIT_ERROR;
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
