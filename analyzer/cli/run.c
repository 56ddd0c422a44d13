#include "cli/compiler_sample.h"
#include "cli/launch.h"
#include "cli/preload.h"

static int run(struct invocation *invocation, GError **error) {
    /* What a Python program holds is mostly small objects. ALLOCTRACE_OBJECTS=0 leaves them out. */
    enum metric metric = invocation->query.show.metric;
    if ((metric == METRIC_PEAK || metric == METRIC_LEAKED) && !preload_get(SETTING_OBJECTS))
        preload_set(SETTING_OBJECTS, "1");
    if (metrics[metric].needs_snapshot)
        preload_set(SETTING_SNAPSHOT, "1");
    compiler_sample_if_unseen(invocation);
    struct launch launch;
    invocation->query.filter.children = true;
    if (launch_init(&launch, invocation, LAUNCH_TO_REPORT, error)) {
        g_ptr_array_add(launch.traces, NULL);
        if (command_report((char **)launch.traces->pdata, &invocation->query, launch.head_start,
                           error) != 0)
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
