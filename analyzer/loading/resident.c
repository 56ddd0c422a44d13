#include "loading/resident.h"

#include "base/numbers.h"
#include "loading/surplus.h"
#include "profile/gaps.h"

/* Less than NOTABLE_RESIDENT is usual for threads' stacks and libraries' data. Less than
 * NOTABLE_ARENAS is usual for the small objects of any script. */
enum { NOTABLE_RESIDENT = 24 << 20, NOTABLE_ARENAS = 4 << 20 };

struct peaks {
    uint64_t anonymous, file;
    uint64_t own; /* anonymous, without the tracer's memory and what a fork inherited */
};

/* The tracer reads the memory usage only now and then, and may miss a short peak. The kernel's
 * high-water mark misses none, but it includes files. */
static struct peaks find_peaks(const struct trace *trace, const struct catalog *catalog) {
    struct peaks peaks = {0};
    struct memory_usage before = {0};
    uint64_t first_exec = catalog->images->len > 1
                              ? g_array_index(catalog->images, struct image, 1).stamp
                              : UINT64_MAX;
    uint64_t inherited = trace->header.parent_pid
                             ? CATALOG_GET(catalog->memory, struct memory_usage, 0).anonymous
                             : 0;
    for (guint i = 0; i < catalog->memory->len; i++) {
        struct memory_usage usage = g_array_index(catalog->memory, struct memory_usage, i);
        uint64_t anonymous = usage.anonymous, file = MAX(usage.file, before.file);
        if (usage.peak > before.peak && usage.peak > file)
            anonymous = MAX(anonymous, usage.peak - file);
        peaks.anonymous = MAX(peaks.anonymous, anonymous);
        peaks.file = MAX(peaks.file, usage.file);
        uint64_t foreign = usage.tracer + (usage.stamp < first_exec ? inherited : 0);
        peaks.own = MAX(peaks.own, anonymous - MIN(anonymous, foreign));
        before = usage;
    }
    return peaks;
}

/* What an interpreter mapped for its small objects. */
struct arenas {
    uint64_t chosen, others; /* at their highest: in the query's phases, and in the other ones */
};

static struct arenas find_arenas(const struct query *query, const struct replay_result *result,
                                 struct path_builder *builder) {
    struct arenas arenas = {0};
    unsigned phases = query->filter.phases ? query->filter.phases : 1U << PHASE_PROGRAM;
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->mappings);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct mmap_usage *mappings = value;
        struct resolved_stack stack = path_builder_stack(builder, mappings->node, false);
        if (stack.by_interpreter)
            *(phases & 1U << stack.phase ? &arenas.chosen : &arenas.others) += mappings->most;
    }
    return arenas;
}

/* Sets the most that the gap could add to each metric. Unexplained memory adds to the metrics in
 * bytes, but says nothing of the number of allocations. */
static void bound(struct gap *gap, uint64_t peak, uint64_t leaked) {
    memset(gap->most, 0, sizeof gap->most);
    gap->most[METRIC_PEAK] = gap->most[METRIC_BYTES] = peak;
    gap->most[METRIC_LEAKED] = leaked;
}

/* Whether the heaps' peak is unknown or partial, or another gap already names what is unseen. A
 * garbage collector keeps pages far beyond its live blocks, so its heap is no measure either. */
static bool cannot_compare(const struct profile *profile, const struct process *process,
                           const struct catalog *catalog) {
    for (guint i = 0; i < catalog->heaps->len; i++)
        if ((g_array_index(catalog->heaps, struct heap, i).flags &
             (HEAP_FREES_KNOWN | HEAP_COLLECTED)) != HEAP_FREES_KNOWN)
            return true;
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (gap->process == process && (gap->kind == GAP_ALLOCATOR || gap->kind == GAP_RUNTIME))
            return true;
    }
    return false;
}

/* Adds a gap if the heaps' peak leaves much of the peak of resident memory unexplained. */
static void check_peak(const struct merger *merger, const struct process *process,
                       const struct replayed_trace *replayed, struct path_builder *builder,
                       struct peaks peaks) {
    struct profile *profile = merger->profile;
    const struct query *query = merger->query;
    const struct catalog *catalog = &replayed->catalog;
    const struct replay_result *result = &replayed->result;
    uint64_t explained = result->usual_peak_bytes, mapped = result->on_request_peak_bytes;
    if (filters_want_heap(&query->filter, CATALOG_GET(catalog->heaps, struct heap, HEAP_MMAP))) {
        explained += mapped;
        mapped = 0;
    }
    struct arenas arenas =
        mapped >= NOTABLE_ARENAS ? find_arenas(query, result, builder) : (struct arenas){0};
    arenas.chosen = MIN(arenas.chosen, mapped);
    /* What an interpreter still holds when it has ended is never a leak: see merge.c. */
    if (arenas.chosen >= NOTABLE_ARENAS)
        bound(profile_gap(profile, process, GAP_ALLOCATOR,
                          "%s kept up to %s in Python's arenas for small objects, which are not "
                          "counted. To count them, record with --objects.",
                          process_title(process), format_bytes(arenas.chosen).text),
              arenas.chosen, process->has_finished ? 0 : arenas.chosen);
    explained += arenas.chosen + arenas.others;
    mapped -= MIN(mapped, arenas.chosen + arenas.others);
    uint64_t rest = peaks.own - MIN(peaks.own, explained);
    /* Fragmentation alone may double a heap, so less than that is reported only if mappings explain
     * it. */
    bool is_mapped = mapped >= rest / 2;
    if (rest < NOTABLE_RESIDENT || rest < explained / (is_mapped ? 2 : 1))
        return;
    bound(profile_gap(profile, process, GAP_RESIDENT,
                      "%s resident memory is outside the traced heap: %s had %s resident, of "
                      "which %s is not explained. %s",
                      rest > explained ? "Most" : "Much", process_title(process),
                      format_bytes(peaks.anonymous).text, format_bytes(rest).text,
                      is_mapped ? "The program maps memory itself: see --heap mmap."
                                : "That may be a private allocator, static data, stacks or "
                                  "fragmentation; alloctrace doctor CMD looks for the first, "
                                  "and alloctrace resident TRACE for the others."),
          rest, is_mapped ? rest : 0);
}

void resident_check(const struct merger *merger, const struct process *process,
                    const struct replayed_trace *replayed, struct path_builder *builder) {
    struct profile *profile = merger->profile;
    const struct query *query = merger->query;
    struct peaks peaks = find_peaks(replayed->trace, &replayed->catalog);
    profile->memory.peak_anonymous += peaks.anonymous;
    profile->memory.peak_file += peaks.file;
    if (merger->options.explains_resident || query->filter.region_entry ||
        profile->metric == METRIC_CPU ||
        replayed->trace->header.modes & (MODE_CPU_ONLY | MODE_WAS_PAUSED | MODE_LATE) ||
        cannot_compare(profile, process, &replayed->catalog))
        return;
    guint gaps = profile->gaps->len;
    if (!query->filter.has_to)
        check_peak(merger, process, replayed, builder, peaks);
    if (profile->gaps->len == gaps && !query->filter.heaps && !query->show.is_inline)
        surplus_check(profile, process, replayed);
}
