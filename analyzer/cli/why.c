#include "cli/command.h"
#include "views/views.h"

static int run(struct invocation *invocation, GError **error) {
    struct load_options options = {.folds_phases = !invocation->query.filter.phases};
    struct profile *profile = command_load_under(invocation, options, error);
    if (!profile)
        return EXIT_ERROR;
    view_why(profile, &invocation->query);
    profile_free(profile);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .arguments = "TRACE... [FUNC]",
    .summary = "Say why the leading lines allocate, and what to change.",
    .examples = "  alloctrace why app.trace\n"
                "  alloctrace why app.trace energy --metric bytes\n"
                "  alloctrace why app.trace --own JSON --json\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
