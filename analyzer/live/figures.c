#include "live/figures.h"

#include <math.h>

#include "base/texts.h"

const struct figure_info figure_infos[FIGURE_COUNT] = {
    [FIGURE_LIVE] = {"live", "live", "live_bytes", 'l', true},
    [FIGURE_GROWTH] = {"growth", "growth/s", "growth_bytes_per_second", 'g', true},
    [FIGURE_ALLOCATIONS] = {"allocations", "allocs/s", "allocations_per_second", 'a'},
    [FIGURE_BYTES] = {"bytes", "bytes/s", "bytes_per_second", 'b'},
};

bool figure_is_known(const struct figures *figures, enum figure figure) {
    return !(figure_infos[figure].needs_frees && figures->frees_unknown);
}

struct formatted figure_text(const struct figures *figures, enum figure figure) {
    double value = figures->values[figure], whole = round(value);
    if (!figure_is_known(figures, figure))
        return (struct formatted){"?"};
    if (figure == FIGURE_ALLOCATIONS)
        return format_amount(value < 10 ? round(value * 10) / 10 : whole);
    struct formatted result;
    g_snprintf(result.text, sizeof result.text, "%s%s",
               whole < 0                              ? "-"
               : whole > 0 && figure == FIGURE_GROWTH ? "+"
                                                      : "",
               format_size(fabs(whole)).text);
    return result;
}

struct formatted figure_duration(double seconds) {
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
    struct formatted result;
    unsigned whole = (unsigned)CLAMP(seconds, 0, G_MAXUINT);
    if (whole < 100)
        g_snprintf(result.text, sizeof result.text, "%.1f s", seconds);
    else if (whole < HOUR)
        g_snprintf(result.text, sizeof result.text, "%um%02us", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        g_snprintf(result.text, sizeof result.text, "%uh%02um", whole / HOUR,
                   whole % HOUR / MINUTE);
    else
        g_snprintf(result.text, sizeof result.text, "%ud%02uh", whole / DAY, whole % DAY / HOUR);
    return result;
}

char *figures_state(const struct watch *watch) {
    enum { LONGEST_COMMAND = 40 };
    const struct process *first = watch->profile->processes->pdata[0];
    g_autofree char *command =
        text_abbreviate(first->command ? first->command : first->trace, LONGEST_COMMAND);
    GString *text = g_string_new(command);
    g_string_append_printf(text, "   pid %u", first->pid);
    if (watch->profile->processes->len > 1)
        g_string_append_printf(text, " and %u more", watch->profile->processes->len - 1);
    if (!watch->has_ended)
        g_string_append(text, watch->is_behind   ? "   catching up, at"
                              : watch->is_paused ? "   not recording, at"
                                                 : "   running for");
    else if (first->ending == TRACE_EXITED)
        g_string_append_printf(text, "   exited with %u after", first->status);
    else if (first->ending == TRACE_KILLED)
        g_string_append_printf(text, "   killed by signal %u after", first->status);
    else
        g_string_append(text, "   ended after");
    g_string_append_printf(text, " %s", figure_duration(watch->seconds).text);
    return g_string_free(text, false);
}

char *figures_totals(const struct watch *watch) {
    const struct figures *totals = &watch->totals;
    return g_strdup_printf("%slive %s   resident %s   growth %s/s   %s allocs/s   %s/s",
                           watch->profile->totals.is_estimate ? "estimated: " : "",
                           figure_text(totals, FIGURE_LIVE).text, format_size(watch->resident).text,
                           figure_text(totals, FIGURE_GROWTH).text,
                           figure_text(totals, FIGURE_ALLOCATIONS).text,
                           figure_text(totals, FIGURE_BYTES).text);
}

char *figures_span(const struct watch *watch) {
    if (watch->mark)
        return g_strdup_printf("since the mark, %s ago", figure_duration(watch->span).text);
    return g_strdup_printf("rates over the last %s", figure_duration(watch->span).text);
}
