/* The command that the Julia and Python modules run after a measurement. */
#include "cli/command.h"
#include "views/views.h"

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    query->show.is_inline = true;
    query->show.metric = query->show.has_metric ? query->show.metric : METRIC_ALLOCATIONS;
    query->show.has_metric = true;
    struct profile *profile =
        command_load(invocation->arguments, query, (struct load_options){0}, error);
    if (!profile)
        return EXIT_ERROR;
    const char *flaw = profile_flaw(profile);
    if (flaw)
        g_set_error(error, ALLOCTRACE_ERROR, 0, "there is no exact answer. %s", flaw);
    else
        view_answer(profile, query);
    profile_free(profile);
    return flaw ? EXIT_ERROR : 0;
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
