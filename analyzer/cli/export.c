#include <unistd.h>

#include "cli/command.h"
#include "cli/export_intervals.h"
#include "cli/output.h"
#include "exports/exports.h"
#include "views/terminal.h"

static char *format, *output_path, *interval_text;

static const GOptionEntry options[] = {
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
     "pprof, folded, speedscope, csv, sarif or events", "NAME"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write here, and not to standard output; for events or --interval, a folder", "FILE"},
    {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval_text,
     "Follow a growing trace, and write a pprof profile this often", "SECONDS"},
    {0},
};

enum { PPROF, FOLDED, SPEEDSCOPE, CSV, SARIF, EVENTS };

static bool export(const struct profile *profile, const struct query *query, int kind,
                   GError **error) {
    static exporter *const exporters[] = {export_pprof, export_folded, export_speedscope,
                                          export_csv, export_sarif};
    if (kind == EVENTS)
        return export_events(profile, query, output_path, error);
    if (kind == SARIF && profile->metric == METRIC_CPU)
        return FAIL(error, "--format sarif holds allocations, and not CPU time. For that, use "
                           "pprof or speedscope.");
    struct output output;
    if (!output_init(&output, output_path, error))
        return false;
    exporters[kind](profile, query);
    return output_deinit(&output, true, error);
}

static int run(struct invocation *invocation, GError **error) {
    static const char *const names[] = {"pprof", "folded", "speedscope", "csv",
                                        "sarif", "events", NULL};
    struct query *query = &invocation->query;
    int kind;
    if (!parse_choice("format", format ? format : "", names, &kind, error))
        return EXIT_ERROR;
    if (interval_text && kind != PPROF)
        return FAIL(error, "--interval needs --format pprof.") + EXIT_ERROR;
    if (interval_text)
        return export_intervals(invocation, interval_text, output_path, error) ? 0 : EXIT_ERROR;
    if (!output_path && (kind == EVENTS || (kind == PPROF && isatty(STDOUT_FILENO)))) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "--format %s is not for a terminal. Name a %s with -o.", format,
                    kind == EVENTS ? "folder" : "file");
        return EXIT_ERROR;
    }
    struct load_options needs = {.keeps_both =
                                     kind != FOLDED && kind != SPEEDSCOPE && kind != SARIF,
                                 .folds_phases = kind == SARIF && !query->filter.phases,
                                 .keeps_cells = kind == EVENTS};
    struct profile *profile =
        profile_load(invocation->arguments, query, needs, terminal_progress, error);
    bool written = profile && export(profile, query, kind, error);
    for (guint i = 0; written && i < profile->notes->len; i++)
        terminal_complain("%s", (const char *)profile->notes->pdata[i]);
    g_clear_pointer(&profile, profile_free);
    return written ? 0 : EXIT_ERROR;
}

const struct command export_command = {
    .name = "export",
    .arguments = "TRACE...",
    .summary = "Write the profile for another tool.",
    .examples = "  alloctrace export app.trace --format pprof -o app.pb.gz\n"
                "  alloctrace export server.trace --format pprof --interval 15 -o profiles\n"
                "  alloctrace export app.trace --format folded --metric bytes | flamegraph.pl\n"
                "  alloctrace export app.trace --format sarif -o app.sarif\n"
                "  alloctrace export ranks/ --format events -o tables\n",
    .fewest_arguments = 1,
    .queries = true,
    .options = options,
    .run = run,
};
