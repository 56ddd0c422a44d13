#include "cli/command.h"
#include "views/views.h"

/* A query that looks for something, or that compares processes, is about the whole run. */
static bool wants_lead(const struct query *query) {
    const struct filters *filter = &query->filter;
    return filter->children && !query->show.json && !(query->show.keys & BY_PROCESS) &&
           !filter->focus && !filter->region && !filter->threads && !filter->timed.file &&
           !query->show.per_entry;
}

int command_report(char *const *traces, const struct query *query, GError **error) {
    struct load_options needs = {.keeps_both = query->show.json, .leads = wants_lead(query)};
    struct profile *profile = command_load(traces, query, needs, error);
    if (!profile)
        return EXIT_ERROR;
    (query->show.json ? view_report_json : view_report_text)(profile, query);
    profile_free(profile);
    return 0;
}

static int run(struct invocation *invocation, GError **error) {
    return command_report(invocation->arguments, &invocation->query, error);
}

const struct command report_command = {
    .name = "report",
    .arguments = "TRACE...",
    .summary = "Show the lines that allocate most.",
    .examples = "  alloctrace report app.trace\n"
                "  alloctrace report app.trace --metric leaked --by stack\n"
                "  alloctrace report app.trace --focus parse_ --by line,size --json\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
