#include "base/numbers.h"
#include "views/diff.h"
#include "views/summary.h"
#include "views/terminal.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_STACKS = 3 };

static void keep_growth(struct comparison *comparison) {
    struct change *all = (struct change *)comparison->changes->data;
    guint remaining = 0;
    for (guint i = 0; i < comparison->changes->len; i++)
        if (counts_get(&all[i].rows[NEW].counts, comparison->metric) >
            counts_get(&all[i].rows[OLD].counts, comparison->metric))
            all[remaining++] = all[i];
    g_array_set_size(comparison->changes, remaining);
}

static void show_stacks(struct json *json, const struct verdicts *verdicts,
                        const struct budget *budget, const struct query *query) {
    struct query stacks = *query;
    stacks.show.keys = query->show.keys ? query->show.keys : BY_STACK;
    struct profile ordered = *verdicts->profile;
    ordered.metric = stacks.show.metric = budget->metric;
    stacks.show.has_metric = true;
    stacks.show.limit = query->show.limit == LIMIT_UNSET ? USUAL_STACKS : query->show.limit;
    if (!budget->is_growth)
        return json ? report_put_rows(json, &ordered, &stacks)
                    : report_print_rows(&ordered, &stacks);
    struct comparison comparison;
    comparison_init(&comparison, verdicts->baseline, verdicts->profile, stacks.show.keys,
                    budget->metric);
    keep_growth(&comparison);
    size_t limit = stacks.show.limit ? (size_t)stacks.show.limit : SIZE_MAX;
    json ? diff_put_rows(json, &comparison, limit) : diff_print_rows(&comparison, limit);
    comparison_deinit(&comparison);
}

static void put_all(const struct verdicts *verdicts, const struct query *query) {
    struct json *json = json_begin(verdicts->profile);
    json_bool(json, "passed", verdicts_pass(verdicts));
    json_text(json, "flaw", verdicts->flaw);
    json_array(json, "budgets");
    for (guint i = 0; i < verdicts->budgets->len; i++) {
        const struct budget *budget = &g_array_index(verdicts->budgets, struct budget, i);
        json_object(json, NULL);
        json_text(json, "metric", metrics[budget->metric].name);
        json_amount(json, "value", true, budget->value);
        json_amount(json, "limit", true, budget->limit);
        json_bool(json, "from_baseline", budget->is_growth);
        json_bool(json, "passed", budget_is_met(budget) && !budget->doubt);
        json_text(json, "doubt", budget->doubt);
        if (!budget_is_met(budget))
            show_stacks(json, verdicts, budget, query);
        json_end_object(json);
    }
    json_end_array(json);
    json_end(json);
}

void view_check(const struct verdicts *verdicts, const struct query *query) {
    if (query->show.json)
        return put_all(verdicts, query);
    if (!query->show.is_inline)
        summary_print_caveats(verdicts->profile);
    if (verdicts->profile->totals.suppressed_bytes) {
        print(DIM, "%s of leaks are suppressed.",
              format_size(verdicts->profile->totals.suppressed_bytes).text);
        newline();
    }
    if (verdicts->flaw) {
        print(WARNING, "FAILED  %s", verdicts->flaw);
        newline();
    }
    for (guint i = 0; i < verdicts->budgets->len; i++) {
        const struct budget *budget = &g_array_index(verdicts->budgets, struct budget, i);
        const char *unit = metrics[budget->metric].unit == UNIT_BYTES ? " B" : "";
        const char *word = !budget_is_met(budget) ? "FAILED" : budget->doubt ? "UNSURE" : "ok";
        print(budget_is_met(budget) && !budget->doubt ? PLAIN : WARNING,
              "%-8s%s: %s%s, and %s allows %s%s", word, metrics[budget->metric].name,
              format_amount(budget->value).text, unit,
              budget->is_growth ? "the baseline" : "the budget", format_amount(budget->limit).text,
              unit);
        newline();
        if (!budget_is_met(budget) && !query->show.is_inline)
            show_stacks(NULL, verdicts, budget, query);
    }
}
