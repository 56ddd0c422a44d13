#include "cli/command.h"
#include "views/views.h"

static gboolean bottom_up;

static const GOptionEntry options[] = {
    {"bottom-up", 0, 0, G_OPTION_ARG_NONE, &bottom_up, "Start at the allocators' callers"},
    {0},
};

static int run(struct invocation *invocation, GError **error) {
    if (invocation->query.show.keys & ~(unsigned)(BY_LINE | BY_FUNCTION | PART_KEYS)) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "--by: a tree goes by line or by function, and may be split by region, thread, "
                    "process or timed. Use report for the other keys.");
        return EXIT_ERROR;
    }
    struct profile *profile =
        command_load(invocation->arguments, &invocation->query, (struct load_options){0}, error);
    if (!profile)
        return EXIT_ERROR;
    view_tree(profile, &invocation->query, bottom_up);
    profile_free(profile);
    return 0;
}

const struct command tree_command = {
    .name = "tree",
    .arguments = "TRACE...",
    .summary = "Show the call tree.",
    .examples = "  alloctrace tree app.trace --by function\n"
                "  alloctrace tree app.trace --bottom-up --metric peak\n",
    .fewest_arguments = 1,
    .queries = true,
    .options = options,
    .run = run,
};
