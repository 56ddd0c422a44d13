#include "profile/health.h"

#include "intern.h"
#include "numbers.h"
#include "profile/endings.h"
#include "profile/gaps.h"

static void check_file(struct profile *profile, const struct process *process,
                       const struct trace *trace) {
    if (trace->missing_bytes)
        profile_gap(profile, process, GAP_FILE,
                    "Partial report: %s is cut short by %s. Copy it again, whole.", trace->path,
                    format_bytes(trace->missing_bytes).text);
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

/* A thread's last few milliseconds have no sample, nor has the loader's work before the tracer. */
static void check_modes(struct profile *profile, const struct process *process,
                        const struct query *query, const struct trace_header *header) {
    enum { NOTABLE_NS = 100 * 1000 * 1000, NOTABLE_SHARE = 20 };
    if (header->modes & MODE_WAS_PAUSED && !query->is_inline)
        profile_gap(profile, process, GAP_PAUSE,
                    "Tracing was paused for a part of the run, which is left out. Record with no "
                    "pause, or ask about a --region.");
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
                     format_time(missed).text);
}

/* Then the heap's peak is not known, and says nothing of resident memory. */
static bool has_collected_heap(const struct catalog *catalog) {
    for (guint i = 0; i < catalog->heaps->len; i++)
        if (!(g_array_index(catalog->heaps, struct heap, i).flags & HEAP_FREES_KNOWN))
            return true;
    return false;
}

/* Samples may miss a short peak. The kernel's high-water mark does not, but it includes files. */
static void add_memory(struct profile *profile, const struct catalog *catalog,
                       const struct replay_result *result, bool is_partial) {
    enum { NOTABLE = 32 << 20 };
    struct memory_sample peak = {0}, before = {0};
    uint64_t programs_own = 0;
    for (guint i = 0; i < catalog->memory->len; i++) {
        struct memory_sample sample = g_array_index(catalog->memory, struct memory_sample, i);
        uint64_t anonymous = sample.anonymous, file = MAX(sample.file, before.file);
        if (sample.peak > before.peak && sample.peak > file)
            anonymous = MAX(anonymous, sample.peak - file);
        peak.anonymous = MAX(peak.anonymous, anonymous);
        peak.file = MAX(peak.file, sample.file);
        programs_own = MAX(programs_own, anonymous - MIN(anonymous, sample.tracer));
        before = sample;
    }
    profile->memory.peak_anonymous += peak.anonymous;
    profile->memory.peak_file += peak.file;
    profile->memory.peak_mapped += result->on_request_peak_bytes;
    if (is_partial || has_collected_heap(catalog) || programs_own < NOTABLE ||
        result->usual_peak_bytes >= programs_own / 2)
        return;
    bool mapped = result->on_request_peak_bytes >= (programs_own - result->usual_peak_bytes) / 2;
    profile->memory.note = profile_note(
        profile,
        "Most resident memory is outside the traced heap: %s were resident, and the heap's "
        "peak was %s. %s",
        format_bytes(peak.anonymous).text, format_bytes(result->usual_peak_bytes).text,
        mapped ? "The program maps memory itself: see --heap mmap."
               : "The rest may be a private allocator, static data, stacks or fragmentation.");
}

static void check_entry(struct profile *profile, const struct query *query,
                        const struct regions *regions) {
    if (regions->overlapped)
        profile_note(profile, "Other entries of the region were open at the same time, and some of "
                              "what they did may be counted too.");
    if (regions->bystanders && query->is_inline)
        profile_note(
            profile,
            "Other threads allocated %s time%s meanwhile, outside the region. That is not counted.",
            format_count(regions->bystanders).text, plural(regions->bystanders));
}

void health_add(struct profile *profile, const struct process *process, const struct query *query,
                const struct trace *trace, const struct catalog *catalog,
                const struct replay_result *result) {
    if (!query->is_inline || trace->header.stop_errno)
        ending_check(profile, process, trace);
    check_file(profile, process, trace);
    check_entry(profile, query, &result->regions);
    add_recorded_notes(profile, process, trace, catalog);
    check_modes(profile, process, query, &trace->header);
    add_memory(profile, catalog, result,
               query->entry ||
                   trace->header.modes & (MODE_CPU_ONLY | MODE_WAS_PAUSED | MODE_BLIND));
    profile->tracer_ns += result->tracer_ns;
    profile->lost_events += trace->header.lost_events;
    profile->stacks_verified += trace->header.stacks_verified;
    profile->stacks_different += trace->header.stacks_different;
    profile->memory.jemalloc.allocated += catalog->allocator.allocated;
    profile->memory.jemalloc.active += catalog->allocator.active;
    profile->memory.jemalloc.resident += catalog->allocator.resident;
}
