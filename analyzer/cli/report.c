#include "cli/command.h"
#include "views/views.h"

/* A query that looks for something, or that compares processes, is about the whole run. */
static bool wants_lead(const struct query *query) {
    const struct filters *filter = &query->filter;
    return filter->children && !query->show.json && !(query->show.keys & BY_PROCESS) &&
           !filter->focus && !filter->region && !filter->threads && !filter->timed.file &&
           !query->show.per_entry;
}

/* Whoever asks about a program that was killed mostly wants to know what it held. */
static bool leads_with_live(const struct profile *profile, const struct query *query) {
    const struct process *first = profile->processes->pdata[0];
    return first->was_cut_short && !query->show.json && !query->show.has_metric &&
           !query->filter.has_to && profile->metric != METRIC_CPU &&
           profile_knows(profile, METRIC_LEAKED) && profile->totals.leaked_bytes;
}

int command_report(char *const *traces, const struct query *query, struct head_start *head_start,
                   GError **error) {
    struct load_options needs = {
        .keeps_both = query->show.json, .leads = wants_lead(query), .head_start = head_start};
    struct profile *profile = command_load(traces, query, needs, error);
    if (!profile)
        return EXIT_ERROR;
    struct query shown = *query;
    if (leads_with_live(profile, query)) {
        shown.show.has_metric = true;
        shown.show.metric = profile->metric = METRIC_LEAKED;
        profile_note(profile, "The rows show what was live at the end. For all that was "
                              "allocated, add --metric allocations.");
    }
    (query->show.json ? view_report_json : view_report_text)(profile, &shown);
    profile_free(profile);
    return 0;
}

static int run(struct invocation *invocation, GError **error) {
    return command_report(invocation->arguments, &invocation->query, NULL, error);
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
