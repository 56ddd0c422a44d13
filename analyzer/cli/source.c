#include "cli/command.h"
#include "views/views.h"

static int run(const struct invocation *invocation, GError **error) {
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    g_autofree char *subject = g_steal_pointer(&traces[g_strv_length(traces) - 1]);
    struct profile *profile = command_load(traces, &invocation->query, error);
    if (!profile)
        return EXIT_ERROR;
    bool shown = view_source(profile, &invocation->query, subject, error);
    profile_free(profile);
    return shown ? 0 : EXIT_ERROR;
}

const struct command source_command = {
    .name = "source",
    .arguments = "TRACE... FUNC|FILE",
    .summary = "Show source lines with their allocations.",
    .examples = "  alloctrace source app.trace parse_line\n"
                "  alloctrace source app.trace src/parser.c --metric leaked\n",
    .fewest_arguments = 2,
    .queries = true,
    .run = run,
};
