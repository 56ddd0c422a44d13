#include "cli/command.h"
#include "views/views.h"

static int run(struct invocation *invocation, GError **error) {
    return command_view_subject(invocation, view_source, false, error);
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
