#include "views/diff.h"
#include "cli/command.h"
#include "cli/output.h"
#include "page/page.h"

static char *page_path;

static const GOptionEntry options[] = {
    {"html", 'o', 0, G_OPTION_ARG_FILENAME, &page_path,
     "Also write a page with a differential flame graph", "FILE"},
    {0},
};

static bool show(struct profile *const *profiles, const struct query *query,
                 const char *const *titles, GError **error) {
    if (!query->show.own)
        changes_share_own_packages(profiles);
    struct output output;
    if (page_path && !output_init(&output, page_path, error))
        return false;
    if (page_path) {
        page_write_diff(profiles[OLD], profiles[NEW], titles);
        if (!output_deinit(&output, true, error))
            return false;
    }
    struct comparison comparison;
    comparison_init(&comparison, profiles[OLD], profiles[NEW], query->show.keys,
                    profiles[NEW]->metric);
    view_diff(&comparison, query, titles);
    comparison_deinit(&comparison);
    return true;
}

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    char **traces = invocation->arguments, **regions = invocation->regions;
    guint trace_count = g_strv_length(traces), region_count = regions ? g_strv_length(regions) : 0;
    if (trace_count > SIDES || region_count > SIDES || MAX(trace_count, region_count) < SIDES) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "name two traces or folders, or one with --region OLD --region NEW.");
        return EXIT_ERROR;
    }
    query->show.keys = query->show.keys ? query->show.keys : BY_FUNCTION;
    struct profile *profiles[SIDES] = {0};
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (guint side = 0; side < SIDES && (side == OLD || profiles[OLD]); side++) {
        char *trace = traces[MIN(side, trace_count - 1)],
             *region = regions ? regions[MIN(side, region_count - 1)] : NULL;
        /* A prompt has one trace, whose name the user never sees. */
        g_ptr_array_add(
            titles,
            query->show.is_inline && region
                ? g_strndup(region, strlen(region) - (g_str_has_suffix(region, "@1") ? 2 : 0))
                : g_strconcat(trace, region ? ", region " : NULL, region, NULL));
        /* If the old trace has only CPU samples, then CPU time is what is compared. */
        if (side == NEW)
            query->show.metric = profiles[OLD]->metric;
        if (query_take_region(query, region, error))
            profiles[side] =
                command_load((char *[]){trace, NULL}, query, (struct load_options){0}, error);
    }
    bool shown = profiles[NEW] && show(profiles, query, (const char *const *)titles->pdata, error);
    for (int side = 0; side < SIDES; side++)
        g_clear_pointer(&profiles[side], profile_free);
    return shown ? 0 : EXIT_ERROR;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "OLD NEW",
    .summary = "Show what grew, shrank, came and went, between two traces or two regions.",
    .examples =
        "  alloctrace diff before.trace after.trace --by line\n"
        "  alloctrace diff app.trace --region step@1 --region step@last --html steps.html\n",
    .fewest_arguments = 1,
    .queries = true,
    .compares = true,
    .options = options,
    .run = run,
};
