#include "cli/command.h"
#include "views/views.h"

static int run(struct invocation *invocation, GError **error) {
    return command_view_subject(invocation, view_hidden, true, error);
}

const struct command hidden_command = {
    .name = "hidden",
    .arguments = "TRACE... FUNC",
    .summary = "Show the calls in a function that allocate out of sight.",
    .examples = "  alloctrace hidden app.trace render_frame\n"
                "  alloctrace hidden demo.trace g --metric bytes --json\n",
    .fewest_arguments = 2,
    .queries = true,
    .run = run,
};
