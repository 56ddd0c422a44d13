#include "loading/health.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "loading/endings.h"
#include "loading/keeping.h"
#include "profile/gaps.h"

static void check_file(struct profile *profile, const struct process *process,
                       const struct trace *trace) {
    if (trace->missing_bytes)
        profile_gap(profile, process, GAP_FILE,
                    "Partial report: %s is cut short by %s. Copy it again, whole.", trace->path,
                    format_bytes(trace->missing_bytes).text);
    /* Before an exec, the tracer ships all that it has. */
    if (*trace->header.spool && trace->spool < 0 && trace->header.ending != TRACE_REPLACED)
        profile_gap(
            profile, process, GAP_FILE,
            "Partial report: the latest events of %s are in %s on %s. Run alloctrace report "
            "on that machine, which adds them to the trace once the program has ended.",
            trace->path, trace->header.spool, trace->header.host);
    if (trace->damaged_parts)
        profile_gap(profile, process, GAP_FILE,
                    "Partial report: %s has damaged parts, which were left out (%s, the first at "
                    "byte %s). Copy it again, or record a new one.",
                    trace->path, format_count(trace->damaged_parts).text,
                    format_count(trace->first_damage).text);
    if (trace->header.lost_events)
        profile_gap(profile, process, GAP_LOST,
                    "%s events were lost in nested signal handlers. Block other signals in a "
                    "handler that allocates.",
                    format_count(trace->header.lost_events).text);
}

static void add_recorded_notes(struct profile *profile, const struct process *process,
                               const struct trace *trace, const struct catalog *catalog) {
    for (guint i = 0; i < catalog->notes->len; i++) {
        struct note note = g_array_index(catalog->notes, struct note, i);
        if (note.gap == GAP_NONE) {
            profile_note(profile, "%s", note.text);
            continue;
        }
        struct gap *gap = profile_gap(profile, process, note.gap, "%s", note.text);
        if (note.gap == GAP_ALLOCATOR && trace->header.modes & MODE_BLIND)
            gap->heap = intern("malloc");
    }
}

/* Notes what the modes of tracing leave out. Some CPU time never has a sample: each thread's last
 * few milliseconds, and the loader's work before the tracer starts. */
static void check_modes(struct profile *profile, const struct process *process,
                        const struct trace_header *header) {
    enum { NOTABLE_NS = 100 * 1000 * 1000, NOTABLE_SHARE = 20 };
    if (header->sample_bytes && !(header->modes & MODE_CPU_ONLY))
        profile_gap(profile, process, GAP_SAMPLE,
                    "Figures are estimates, from a sample of one allocation in about %s. ± is one "
                    "standard error. For exact ones, record without --sample-bytes.",
                    format_bytes(header->sample_bytes).text);
    profile->sample_bytes = MAX(profile->sample_bytes, header->sample_bytes);
    profile->is_blind |= header->modes & MODE_BLIND;
    uint64_t missed =
        header->modes & MODE_CPU ? header->cpu_ns - MIN(header->cpu_ns, header->sampled_ns) : 0;
    profile->unsampled_ns += missed;
    if (missed > NOTABLE_NS && missed > header->cpu_ns / NOTABLE_SHARE)
        profile_note(profile,
                     "%s of CPU time have no samples. Threads that live for only a few "
                     "milliseconds get none.",
                     format_time((double)missed).text);
}

static void check_region_entry(struct profile *profile, const struct process *process,
                               const struct query *query, const struct replay_result *result) {
    if (result->regions.overlapped)
        profile_note(profile, "Other entries of the region were open at the same time, and some of "
                              "what they did may be counted too.");
    const struct tally *others = &result->bystanders;
    if (!others->allocations || !query->show.is_inline)
        return;
    struct gap *gap =
        profile_gap(profile, process, GAP_THREADS,
                    "Other threads allocated %s time%s meanwhile, outside the region. "
                    "That is not counted: measure inside those threads.",
                    format_count(others->allocations).text, plural(others->allocations));
    gap->most[METRIC_ALLOCATIONS] = others->allocations;
    gap->most[METRIC_BYTES] = gap->most[METRIC_PEAK] = gap->most[METRIC_LEAKED] = others->bytes;
}

/* Adds a gap for pauses, unless all of them are known to lie outside the query's region. */
static void check_pauses(struct profile *profile, const struct process *process,
                         const struct query *query, const struct trace_header *header,
                         const struct regions *regions) {
    bool is_spared =
        query->filter.region && header->modes & MODE_MARKS_PAUSES && !regions->was_paused;
    if (!(header->modes & MODE_WAS_PAUSED) || is_spared ||
        (query->show.is_inline && !regions->was_paused))
        return;
    profile_gap(profile, process, GAP_PAUSE,
                "Tracing was paused for a part of the run, which is left out. %s",
                query->filter.region
                    ? "The region may have been open then: pause only outside it."
                    : "Record with no pause, or ask about a --region that lies between "
                      "the pauses.");
}

/* An entry of a region is recorded only if it began after the trace did. */
static void check_lateness(struct profile *profile, const struct process *process,
                           const struct query *query, const struct trace_header *header) {
    if (header->modes & MODE_LATE && !query->filter.region_entry)
        profile_gap(profile, process, GAP_LATE,
                    "Tracing began when alloctrace attached, so earlier allocations are left out, "
                    "and so are their frees. To see them, start the program with alloctrace "
                    "record.");
}

void health_add(struct profile *profile, const struct process *process, const struct query *query,
                const struct trace *trace, const struct catalog *catalog,
                const struct replay_result *result) {
    if (!query->show.is_inline || trace->header.stop_errno)
        ending_check(profile, process, trace);
    check_file(profile, process, trace);
    keeping_add_notes(profile, trace);
    check_region_entry(profile, process, query, result);
    add_recorded_notes(profile, process, trace, catalog);
    check_lateness(profile, process, query, &trace->header);
    check_pauses(profile, process, query, &trace->header, &result->regions);
    check_modes(profile, process, &trace->header);
    profile->live_before_bytes += result->live_before_bytes;
    profile->tracer_ns += result->tracer_ns;
    profile->lost_events += trace->header.lost_events;
    profile->stacks_verified += trace->header.stacks_verified;
    profile->stacks_different += trace->header.stacks_different;
    profile->memory.jemalloc.allocated += catalog->allocator.allocated;
    profile->memory.jemalloc.active += catalog->allocator.active;
    profile->memory.jemalloc.resident += catalog->allocator.resident;
}
