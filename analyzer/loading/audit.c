#include "loading/audit.h"

#include "base/numbers.h"
#include "profile/gaps.h"

/* Returns the reading at the start of the span that `end` closes, or NULL if the runtime was not
 * counting then. */
static const struct counter_reading *beginning_of(const GArray *readings,
                                                  const struct counter_reading *end) {
    const struct counter_reading *first = (const void *)readings->data;
    for (const struct counter_reading *each = end; each-- > first;)
        if (!each->is_end && each->heap == end->heap && each->region == end->region &&
            each->image == end->image)
            return each;
    return NULL;
}

static uint64_t recorded_in(const struct replayed_trace *replayed, const char *heap) {
    uint64_t count = 0;
    for (guint i = 0; i < replayed->catalog.heaps->len; i++)
        if (g_array_index(replayed->catalog.heaps, struct heap, i).name == heap)
            count += replayed->result.heaps[i].countable;
    return count;
}

static uint64_t shown_in_phase(const struct profile *profile, const struct process *process,
                               const char *heap, enum trace_phase phase) {
    uint64_t count = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->process == process && bucket->heap == heap && bucket->phase == phase)
            count += estimate_round(bucket->counts.allocations);
    }
    return count;
}

static void compare(struct profile *profile, const struct process *process,
                    const struct query *query, const struct replayed_trace *replayed,
                    const struct counter_reading *begin, const struct counter_reading *end) {
    uint64_t least = end->before - MIN(begin->after, end->before),
             most = end->after - MIN(begin->before, end->after);
    uint64_t ours = recorded_in(replayed, end->heap), startup = 0;
    /* An answer for all threads leaves out compilation and the measuring module's own work, so
     * those are taken off the runtime's figure too. Any other difference is a gap. */
    if (query->filter.takes_all_threads) {
        startup = shown_in_phase(profile, process, end->heap, PHASE_STARTUP);
        uint64_t answer = shown_in_phase(profile, process, end->heap, PHASE_PROGRAM);
        uint64_t aside = ours - MIN(answer + startup, ours);
        least -= MIN(aside, least);
        most -= MIN(aside, most);
        ours = answer;
    }
    /* At either reading, each other thread may have one allocation that the runtime has counted and
     * the tracer has not. The audit allows that difference only if another thread was seen at work:
     * the counter moved during a reading, or the thread has events. Other threads also go on
     * allocating after the reading at the end of the run. */
    guint threads = replayed->catalog.threads->len;
    bool had_company = least != most || replayed->result.regions.had_company;
    uint64_t others = threads > 2 ? threads - 2 : 0, slack = had_company ? others : 0;
    if (ours + slack >= least && (ours <= most + slack || (!end->region && others)))
        return;
    struct gap *gap = profile_gap(
        profile, process, GAP_AUDIT,
        "The runtime's own counter has %s allocation%s in the heap %s, and alloctrace has %s. %s",
        format_count(least).text, plural(least), end->heap, format_count(ours).text,
        startup ? "It took others for start-up: load packages before you measure."
                : "Trust the runtime's figure, and report this with the runtime's version.");
    gap->heap = end->heap;
    gap->most[METRIC_ALLOCATIONS] = most - MIN(ours, most);
}

void audit_check(struct profile *profile, const struct process *process, const struct query *query,
                 const struct replayed_trace *replayed) {
    const struct trace_header *header = &replayed->trace->header;
    const struct regions *regions = &replayed->result.regions;
    bool is_thinned = query->filter.region_entry ? regions->was_paused
                                                 : header->modes & (MODE_WAS_PAUSED | MODE_LATE);
    if (is_thinned || query->filter.has_to || header->sample_bytes ||
        header->modes & MODE_CPU_ONLY || header->stop_errno ||
        (query->filter.region_entry && !regions->chosen_context))
        return;
    const GArray *readings = replayed->catalog.readings;
    for (guint i = 0; i < readings->len; i++) {
        const struct counter_reading *end = &g_array_index(readings, struct counter_reading, i);
        bool is_asked_for = query->filter.region_entry
                                ? end->region == regions->chosen_context
                                : !end->region && end->image == replayed->catalog.images->len;
        const struct counter_reading *begin =
            end->is_end && is_asked_for ? beginning_of(readings, end) : NULL;
        if (begin)
            compare(profile, process, query, replayed, begin, end);
    }
}
