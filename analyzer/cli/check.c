#include <math.h>

#include "base/numbers.h"
#include "cli/command.h"
#include "loading/lost.h"
#include "profile/gaps.h"
#include "profile/matching.h"
#include "views/text.h"
#include "views/views.h"

enum { EXIT_FAILED = 1 };

static char *limits[METRIC_COUNT], *baseline_path, *growth_text;
static gboolean allows_incomplete;

static const GOptionEntry options[] = {
    {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline_path,
     "Fail if any of those is greater than in this trace", "TRACE"},
    {"max-growth", 0, 0, G_OPTION_ARG_FILENAME, &growth_text, "Allow this much over the baseline",
     "PERCENT"},
    {"allow-incomplete", 0, 0, G_OPTION_ARG_NONE, &allows_incomplete,
     "Judge by what was seen, whatever the gaps could hide"},
    {0},
};

static void add_budget_options(GOptionContext *context) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct metric_info *info = &metrics[metric];
        if (info->budget_option)
            options_add(context, (GOptionEntry){info->budget_option, 0, 0, G_OPTION_ARG_FILENAME,
                                                &limits[metric], info->budget_help,
                                                info->unit == UNIT_BYTES ? "BYTES" : "N"});
    }
}

static bool fail_for_no_budget(GError **error) {
    g_autoptr(GString) list = g_string_new("");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metrics[metric].budget_option)
            g_string_append_printf(list, "%s--%s", list->len ? ", " : "",
                                   metrics[metric].budget_option);
    return FAIL(error, "there is nothing to check. Give %s or --baseline.", list->str);
}

static bool parse_number(const char *text, const char *unit, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && (!*end || strcmp(end, unit) == 0) && *number >= 0 && *number < 0x1p56;
}

static bool add_limit(struct verdicts *verdicts, const struct query *query, enum metric metric,
                      GError **error) {
    const struct counts *totals = &verdicts->profile->totals;
    bool is_count = metrics[metric].unit == UNIT_COUNT;
    double limit = (double)trace_parse_size(limits[metric]);
    if (is_count ? !parse_number(limits[metric], "", &limit) : limit > 0x1p56)
        return FAIL(error, "--%s: '%s' is not %s.", metrics[metric].budget_option, limits[metric],
                    is_count ? "a number, such as 1000" : "a size, such as 4096 or 10M");
    if (metrics[metric].needs_frees && totals->frees_unknown)
        return FAIL(error,
                    "--%s: a garbage collector frees these blocks unseen. Check their count or "
                    "bytes, or add --heap malloc.",
                    metrics[metric].budget_option);
    const char *doubt =
        metrics[metric].needs_snapshot ? lost_doubt(verdicts->profile, query) : NULL;
    if (doubt)
        return FAIL(error, "--%s: %s", metrics[metric].budget_option, doubt);
    struct budget budget = {metric, limit, counts_get(totals, metric)};
    g_array_append_val(verdicts->budgets, budget);
    return true;
}

/* Adds a note if the answer is no. */
static bool can_compare(const struct verdicts *verdicts, enum metric metric) {
    if (!profile_depends_on_collector(verdicts->profile, metric) &&
        !profile_depends_on_collector(verdicts->baseline, metric))
        return true;
    profile_note((struct profile *)verdicts->profile,
                 metric == METRIC_LEAKED
                     ? "Leaks are not compared with the baseline, as they depend on when the "
                       "collector last ran. End both runs with GC.gc()."
                     : "The peak is not compared with the baseline, as it depends on when the "
                       "collector ran. Limit it with --max-peak.");
    return false;
}

static bool add_budgets(struct verdicts *verdicts, const struct query *query, GError **error) {
    double percent = 0;
    if (growth_text && (!baseline_path || !parse_number(growth_text, "%", &percent)))
        return FAIL(error, "--max-growth takes a percentage, such as 5, and needs --baseline.");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (limits[metric] && !add_limit(verdicts, query, metric, error))
            return false;
        const struct counts *old = verdicts->baseline ? &verdicts->baseline->totals : NULL,
                            *new = &verdicts->profile->totals;
        if (!old || !metrics[metric].budget_option || !counts_know(old, metric) ||
            !counts_know(new, metric) || !can_compare(verdicts, metric))
            continue;
        double before = counts_get(old, metric);
        struct budget budget = {metric, before + before * percent / 100, counts_get(new, metric),
                                true};
        g_array_append_val(verdicts->budgets, budget);
    }
    return verdicts->budgets->len || fail_for_no_budget(error);
}

static bool check_focus(const struct profile *profile, const struct query *query, GError **error) {
    return !query->filter.focus || pattern_names_something(profile, query->filter.focus) ||
           FAIL(error,
                "--focus: the trace knows nothing that matches '%s', so the check would say "
                "nothing. "
                "%s",
                g_regex_get_pattern(query->filter.focus),
                profile_has_gap(profile, GAP_UNNAMED)
                    ? "Some frames have no names: see the gaps that alloctrace report lists."
                    : "Check the name; or mark the code as a region.");
}

static void note_hidden_peak(struct profile *profile, const GArray *budgets) {
    double judged = profile->totals.peak_bytes;
    for (guint i = 0; i < budgets->len; i++)
        if (g_array_index(budgets, struct budget, i).metric == METRIC_PEAK &&
            judged < (double)profile->whole_peak_bytes / 2)
            profile_note(
                profile,
                "Most of the peak is not judged: the whole heap reached %s, and the chosen "
                "phase and filters keep %s of it. To judge it all, give --phase all and no "
                "filter.",
                format_bytes(profile->whole_peak_bytes).text, format_size(judged).text);
}

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    query->filter.phases = query->filter.phases ? query->filter.phases : 1U << PHASE_PROGRAM;
    query->show.metric = METRIC_ALLOCATIONS;
    query->show.has_metric = true;
    struct load_options needs = {.skips_peak =
                                     !limits[METRIC_PEAK] && !baseline_path && !query->show.json};
    struct profile *profile = command_load(invocation->arguments, query, needs, error);
    struct profile *baseline =
        profile && baseline_path
            ? command_load((char *[]){baseline_path, NULL}, query, needs, error)
            : NULL;
    g_autoptr(GArray) budgets = g_array_new(false, false, sizeof(struct budget));
    struct verdicts verdicts = {profile, baseline, budgets};
    int status = EXIT_ERROR;
    if (profile && (baseline || !baseline_path) && check_focus(profile, query, error) &&
        add_budgets(&verdicts, query, error)) {
        note_hidden_peak(profile, budgets);
        if (limits[METRIC_LEAKED])
            profile_explain_survivors(profile);
        if (!allows_incomplete)
            verdicts_weigh_gaps(&verdicts, query);
        view_check(&verdicts, query);
        status = verdicts_pass(&verdicts) ? 0 : EXIT_FAILED;
    }
    g_clear_pointer(&profile, profile_free);
    g_clear_pointer(&baseline, profile_free);
    return status;
}

const struct command check_command = {
    .name = "check",
    .arguments = "TRACE...",
    .summary = "Fail, with exit status 1, if a budget is exceeded.",
    .examples = "  alloctrace check app.trace --focus render_frame --max-allocations 0\n"
                "  alloctrace check app.trace --max-leaked 0 --suppressions lsan.supp\n"
                "  alloctrace check app.trace --max-lost 0\n"
                "  alloctrace check app.trace --baseline main.pack --max-growth 5\n",
    .fewest_arguments = 1,
    .queries = true,
    .add_options = add_budget_options,
    .options = options,
    .run = run,
};
