#include "cli/launch.h"
#include "views/terminal.h"

static int run(struct invocation *invocation, GError **error) {
    struct launch launch;
    /* The tracer prints the trace's name at exit, which a killed program never reached. */
    if (launch_init(&launch, invocation, LAUNCH_TO_RECORD, error) && launch.signal) {
        g_autofree char *trace = text_for_shell(launch.traces->pdata[0]);
        terminal_complain("the program was killed (%s). Read its trace with: alloctrace report %s",
                          g_strsignal(launch.signal), trace);
    }
    return launch_deinit(&launch);
}

const struct command record_command = {
    .name = "record",
    .arguments = "-- CMD...",
    .summary = "Run a program and write its trace.",
    .examples = "  alloctrace record -o app.trace -- ./app --verbose\n"
                "  alloctrace record --allocator jemalloc -- ./app\n",
    .fewest_arguments = 1,
    .records = true,
    .run = run,
};
