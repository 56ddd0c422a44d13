#include "analyses/growth.h"

enum {
    LEAST_RISE = 64 << 10,
    FEWEST_STEPS = 6, /* that a rise lasts */
    FEWEST_RISES = 3,
    LAST_QUARTER = TREND_STEPS * 3 / 4,
};

/* A thread that logs alone has a clock that ticks every few milliseconds. */
#define SHORTEST_STEP 0.002
#define LEAST_SHARE_OF_PEAK 0.01

struct span {
    int first, last; /* moments */
};

/* From the last moment before the line had anything to the first at which it had most. */
static struct span span_of(const double *levels) {
    struct span span = {0, 0};
    for (int i = 1; i <= TREND_STEPS; i++)
        span.last = levels[i] > levels[span.last] ? i : span.last;
    while (span.first < span.last && !levels[span.first + 1])
        span.first++;
    return span;
}

/* True if the level goes up in many small steps, or doubles as a container's buffer does, and never
 * falls far. One big block among much churn does neither. */
static bool is_steady(const double *levels, struct span span) {
    double rise = levels[span.last] - levels[span.first], highest = levels[span.first];
    int rises = 0;
    for (int i = span.first + 1; i <= span.last; i++) {
        if (levels[i] < highest - rise / 5 || levels[i] - highest > rise * 0.8)
            return false;
        rises += levels[i] > highest + rise / 100;
        highest = MAX(highest, levels[i]);
    }
    return rises >= FEWEST_RISES;
}

/* A cache that has filled up grows no more. A buffer that doubles rests for up to half of a run. */
static bool goes_on(const double *levels, struct span span) {
    double top = levels[span.last];
    if (span.last < LAST_QUARTER)
        return span.last >= TREND_STEPS / 2 && top >= 1.4 * levels[span.last - 1] &&
               levels[LAST_QUARTER] == top;
    return top - levels[span.last - TREND_STEPS / 4] > (top - levels[span.first]) / 20;
}

static int compare_rises(gconstpointer left, gconstpointer right) {
    const struct growth *a = left, *b = right;
    double of_a = a->to_bytes - a->from_bytes, of_b = b->to_bytes - b->from_bytes;
    return (of_a < of_b) - (of_a > of_b);
}

static void consider(GArray *found, const struct row *row, double least_rise) {
    double levels[TREND_STEPS + 1] = {0};
    for (const struct member *member = row->members; member; member = member->next)
        for (int i = 0; member->bucket->trend && i <= TREND_STEPS; i++)
            levels[i] += member->bucket->trend->levels[i];
    const struct process *process = row->leader->process;
    struct span span = span_of(levels);
    if (process->trend_step < SHORTEST_STEP || span.last - span.first < FEWEST_STEPS ||
        levels[span.last] - levels[span.first] < least_rise || !is_steady(levels, span) ||
        !goes_on(levels, span))
        return;
    /* The first step may have been rising for only a part of its time, which would
     * make the rate too low. A buffer that doubles is measured to the end of its rest. */
    if (span.last < LAST_QUARTER)
        span.last = LAST_QUARTER;
    span.first += !levels[span.first] && span.first;
    struct growth growth = {*row, process->trend_start + span.first * process->trend_step,
                            process->trend_start + span.last * process->trend_step,
                            levels[span.first], levels[span.last]};
    g_array_append_val(found, growth);
}

GArray *growth_find(const struct profile *profile) {
    GArray *found = g_array_new(false, false, sizeof(struct growth));
    if (profile->metric == METRIC_CPU || !profile_knows(profile, METRIC_LEAKED))
        return found;
    g_autoptr(GArray) rows = rows_gather(profile, BY_LINE | BY_PROCESS, METRIC_PEAK, NULL);
    double least_rise = MAX(LEAST_RISE, profile_peak(profile) * LEAST_SHARE_OF_PEAK);
    for (guint i = 0; i < rows->len; i++)
        consider(found, &g_array_index(rows, struct row, i), least_rise);
    g_array_sort(found, compare_rises);
    return found;
}
