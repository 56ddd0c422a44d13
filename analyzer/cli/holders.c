#include "views/holders.h"
#include "cli/command.h"

static bool check_snapshot(const struct holders *holders, const struct query *query,
                           GError **error) {
    return holders->processes->len ||
           FAIL(
               error,
               "the trace has no snapshot of pointers%s, so it cannot tell what holds a block. "
               "Record with --snapshot, or run `alloctrace snapshot TRACE` while the program runs.",
               query->filter.has_to ? " from before --to" : "");
}

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    if (!query->show.has_metric)
        query->show.metric = METRIC_LEAKED;
    struct load_options options = {.folds_phases = !query->filter.phases};
    struct holders holders;
    holders_init(&holders, &options);
    holders.explains = true;
    options.inspects_only_snapshots = false; /* one of the notes names a process with none */
    struct profile *profile = command_load_under(invocation, options, error);
    bool is_shown = profile && check_snapshot(&holders, query, error);
    if (is_shown)
        view_holders(&holders, profile, query);
    holders_deinit(&holders);
    g_clear_pointer(&profile, profile_free);
    return is_shown ? 0 : EXIT_ERROR;
}

const struct command holders_command = {
    .name = "holders",
    .arguments = "TRACE... [FUNC]",
    .summary = "Show what keeps the live blocks, out to a variable or a frame.",
    .examples = "  alloctrace record --snapshot -o app.trace -- ./app\n"
                "  alloctrace holders app.trace\n"
                "  alloctrace holders app.trace remember --json\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
