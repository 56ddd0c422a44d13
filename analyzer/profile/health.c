#include "profile/health.h"

#include "numbers.h"

static void check_ending(struct profile *profile, const struct trace *trace) {
    const struct trace_header *header = &trace->header;
    const char *path = trace->path;
    if (header->stop_errno == STOP_AT_MAX_SIZE)
        profile_note(profile,
                     "Partial report: tracing stopped when %s reached its --max-size. Blocks that "
                     "were live then count as leaked.",
                     path);
    else if (header->stop_errno)
        profile_note(profile, "Partial report: tracing into %s stopped before the program did: %s.",
                     path, g_strerror((int)header->stop_errno));
    else if (header->ending == TRACE_KILLED)
        profile_note(profile,
                     "Partial report: the program of %s was killed by signal %u (%s). Blocks that "
                     "were live then count as leaked.",
                     path, header->status, g_strsignal((int)header->status));
    else if (header->ending == TRACE_REPLACED)
        profile_note(profile,
                     "Partial report: the program of %s became, by exec, one that is not traced.",
                     path);
    else if (header->ending != TRACE_EXITED && trace->running)
        profile_note(profile, "Partial report: the program of %s is still running.", path);
    else if (header->ending != TRACE_EXITED)
        profile_note(
            profile,
            "Partial report: the program of %s did not exit: it was killed by a signal, or "
            "crashed. "
            "Blocks that were live then count as leaked. alloctrace record would name the signal.",
            path);
    else
        return;
    profile->complete = false;
}

static void check_file(struct profile *profile, const struct trace *trace) {
    if (trace->missing_bytes)
        profile_note(profile, "Partial report: %s is cut short by %s. Copy it again, whole.",
                     trace->path, format_bytes(trace->missing_bytes).text);
    if (trace->damaged_parts)
        profile_note(profile,
                     "Partial report: %s has damaged parts, which were left out (%s, the first at "
                     "byte %s).",
                     trace->path, format_count(trace->damaged_parts).text,
                     format_count(trace->first_damage).text);
    if (trace->header.lost_events)
        profile_note(profile, "%s events were lost in nested signal handlers.",
                     format_count(trace->header.lost_events).text);
    profile->complete &= !trace->missing_bytes && !trace->damaged_parts;
}

/* A thread's last few milliseconds have no sample, nor has the loader's work before the tracer. */
static void check_modes(struct profile *profile, const struct query *query,
                        const struct trace_header *header) {
    enum { NOTABLE_NS = 100 * 1000 * 1000, NOTABLE_SHARE = 20 };
    if (header->modes & MODE_WAS_PAUSED && !query->is_inline)
        profile_note(profile, "Tracing was paused for a part of the run, which is left out.");
    if (header->sample_bytes && !(header->modes & MODE_CPU_ONLY))
        profile_note(profile,
                     "Figures are estimates, from a sample of one allocation in about %s. ± is one "
                     "standard error.",
                     format_bytes(header->sample_bytes).text);
    profile->sample_bytes = MAX(profile->sample_bytes, header->sample_bytes);
    profile->is_blind |= header->modes & MODE_BLIND;
    profile->complete &= !profile->is_blind;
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

void health_add(struct profile *profile, const struct query *query, const struct trace *trace,
                const struct catalog *catalog, const struct replay_result *result) {
    guint before = profile->notes->len;
    if (!query->is_inline || trace->header.stop_errno)
        check_ending(profile, trace);
    check_file(profile, trace);
    if (!profile->flaw && profile->notes->len > before)
        profile->flaw = profile->notes->pdata[before];
    if (!profile->flaw && trace->header.modes & MODE_BLIND)
        profile->flaw = "Another allocator takes the program's calls. See: alloctrace doctor CMD";
    check_entry(profile, query, &result->regions);
    for (guint i = 0; i < catalog->notes->len; i++)
        profile_note(profile, "%s", (const char *)catalog->notes->pdata[i]);
    check_modes(profile, query, &trace->header);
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
