/* What the Julia and Python modules ask after a measurement. */
#include "cli/command.h"
#include "views/views.h"

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    query->is_inline = true;
    query->metric = METRIC_ALLOCATIONS;
    query->has_metric = true;
    struct profile *profile = command_load(invocation->arguments, query, error);
    if (!profile)
        return EXIT_ERROR;
    bool is_exact = profile_is_exact(profile, error);
    if (is_exact)
        view_answer(profile, query);
    profile_free(profile);
    return is_exact ? 0 : EXIT_ERROR;
}

const struct command answer_command = {
    .name = "answer",
    .arguments = "TRACE",
    .summary = "For the modules: a line of totals, a line of HTML, and a short report.",
    .examples = "  alloctrace answer app.trace --region step@last\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
