#include "views/resident.h"
#include "cli/command.h"

static bool check_query(const struct query *query, GError **error) {
    if (query->filter.region_entry || query->show.per_entry)
        return FAIL(error, "resident memory belongs to a moment, and not to an entry of a region. "
                           "Choose the moment with --to SECONDS.");
    return !query->show.has_metric || query->show.metric == METRIC_LEAKED ||
           FAIL(error, "--metric does not apply: resident orders its rows by the memory that live "
                       "blocks pin or leave untouched. For other metrics, use report.");
}

static int run(struct invocation *invocation, GError **error) {
    struct query query = invocation->query;
    if (!check_query(&query, error))
        return EXIT_ERROR;
    /* What start-up and compilation leave behind is resident like any other block. */
    query.filter.phases = query.filter.phases ? query.filter.phases : ALL_PHASES;
    query.show.metric = METRIC_LEAKED;
    query.show.has_metric = true;
    struct accounts accounts;
    accounts_init(&accounts);
    struct load_options needs = {
        .explains_resident = true, .inspect = accounts_inspect, .inspect_context = &accounts};
    struct profile *profile = command_load(invocation->arguments, &query, needs, error);
    int status = profile ? 0 : EXIT_ERROR;
    if (profile) {
        accounts_finish(&accounts, profile);
        (query.show.json ? view_resident_json : view_resident_text)(profile, &query, &accounts);
        profile_free(profile);
    }
    accounts_deinit(&accounts);
    return status;
}

const struct command resident_command = {
    .name = "resident",
    .arguments = "TRACE...",
    .summary = "Show what resident memory is made of, and which lines pin free pages.",
    .examples = "  alloctrace record --snapshot -o app.trace -- ./app\n"
                "  alloctrace resident app.trace\n"
                "  alloctrace resident app.trace --to 2.5 --json\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
