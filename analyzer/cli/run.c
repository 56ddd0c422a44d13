#include "cli/launch.h"

static int run(struct invocation *invocation, GError **error) {
    struct launch launch;
    if (launch_init(&launch, invocation, true, error)) {
        g_ptr_array_add(launch.traces, NULL);
        if (command_report((char **)launch.traces->pdata, &invocation->query, error) != 0)
            g_prefix_error(error, "the trace is in %s, but ", (char *)launch.traces->pdata[0]);
    }
    return launch_deinit(&launch);
}

const struct command run_command = {
    .name = "run",
    .arguments = "-- CMD...",
    .summary = "Run a program, then show where it and its children allocated.",
    .examples = "  alloctrace run -- ./app --verbose\n"
                "  alloctrace run --metric leaked -o app.trace -- ./app\n",
    .fewest_arguments = 1,
    .queries = true,
    .records = true,
    .run = run,
};
