#include "analyses/budgets.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "profile/gaps.h"

const char *profile_flaw(const struct profile *profile) {
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (gap->kind == GAP_ENDING || gap->kind == GAP_FILE || gap->kind == GAP_SAMPLE ||
            (gap->kind == GAP_ALLOCATOR && gap->heap && profile->is_blind))
            return gap->text;
    }
    return NULL;
}

/* True if the memory that the gap misses lies in a heap that the query asks about. Memory that no
 * hook saw is in no named heap. */
static bool is_in_chosen_heaps(const struct gap *gap, const struct query *query) {
    const char *const *names = (const char *const *)query->filter.heaps;
    if (!names || g_strv_contains(names, "all"))
        return true;
    if (gap->heap)
        return g_strv_contains(names, gap->heap);
    return gap->kind != GAP_RUNTIME && gap->kind != GAP_ALLOCATOR && gap->kind != GAP_RESIDENT;
}

/* The most that the gap could add to the profile's total of that metric. */
static double reach_of(const struct gap *gap, const struct profile *profile,
                       const struct query *query, enum metric metric) {
    if (!is_in_chosen_heaps(gap, query) || (gap->kind == GAP_PROCESS && !profile->has_children))
        return 0;
    if (gap->kind == GAP_COLLECTOR && !metrics[metric].needs_frees)
        return 0;
    if (gap->kind == GAP_UNNAMED)
        return 0; /* those allocations are counted; see profile->unplaced */
    return gap->most[metric] == GAP_UNBOUNDED ? INFINITY : (double)gap->most[metric];
}

/* Returns how much memory the baseline's own gaps leave unexplained, which is not growth. A tenth
 * is added, since resident figures vary from run to run. */
static double reach_in_baseline(const struct verdicts *verdicts, const struct query *query,
                                enum metric metric) {
    double sum = 0;
    for (guint i = 0; i < verdicts->baseline->gaps->len; i++) {
        const struct gap *gap = verdicts->baseline->gaps->pdata[i];
        double reach = reach_of(gap, verdicts->baseline, query, metric);
        if (isfinite(reach) && (gap->kind == GAP_RESIDENT || gap->kind == GAP_ALLOCATOR))
            sum += reach + reach / 10;
    }
    return sum;
}

/* What the baseline too made after its last collection is not growth. */
static double uncollected_in_baseline(const struct verdicts *verdicts,
                                      const struct budget *budget) {
    return budget->is_growth && verdicts->baseline ? verdicts->baseline->totals.uncollected_bytes
                                                   : 0;
}

/* Returns the text of a gap that could break the budget, or NULL. Gaps add up: two that could not
 * break it alone may do so together. */
static const char *doubt_of(const struct verdicts *verdicts, const struct budget *budget,
                            const struct query *query) {
    const struct profile *profile = verdicts->profile;
    double room = budget->limit - MIN(budget->value, budget->limit);
    if (budget->is_growth && verdicts->baseline)
        room += reach_in_baseline(verdicts, query, budget->metric);
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        double reach = reach_of(gap, profile, query, budget->metric);
        if (reach > room)
            return gap->text;
        room -= reach;
    }
    double uncollected = budget->metric == METRIC_LEAKED ? profile->totals.uncollected_bytes : 0;
    if (uncollected > room + uncollected_in_baseline(verdicts, budget))
        return intern_printf("%s was made %s, and may be live. Call GC.gc() at the program's end.",
                             format_size(uncollected).text,
                             profile_collector_work(profile).collections
                                 ? "after the last collection"
                                 : "with no collection at all");
    room -= MIN(uncollected, room);
    if (counts_get(&profile->unplaced, budget->metric) <= room)
        return NULL;
    return intern_printf(
        "--focus may have left out %s allocation%s, whose stacks are cut or have "
        "frames with no names. Give the binaries with --debug-dir, or use a region.",
        format_amount(profile->unplaced.allocations).text,
        plural_amount(profile->unplaced.allocations));
}

void verdicts_weigh_gaps(struct verdicts *verdicts, const struct query *query) {
    const char *cause = verdicts->baseline ? profile_flaw(verdicts->baseline) : NULL;
    for (guint i = 0; i < verdicts->budgets->len; i++) {
        struct budget *budget = &g_array_index(verdicts->budgets, struct budget, i);
        budget->doubt = doubt_of(verdicts, budget, query);
        cause = cause ? cause : budget->doubt;
    }
    if (cause)
        verdicts->flaw =
            intern_printf("The check cannot pass, as a gap could change its result. %s%s", cause,
                          query->show.is_inline ? "" : " See --allow-incomplete.");
}

bool verdicts_pass(const struct verdicts *verdicts) {
    bool passes = !verdicts->flaw;
    for (guint i = 0; i < verdicts->budgets->len; i++)
        passes &= budget_is_met(&g_array_index(verdicts->budgets, struct budget, i));
    return passes;
}
