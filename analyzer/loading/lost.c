#include "loading/lost.h"

#include "base/numbers.h"
#include "loading/block_traits.h"
#include "profile/gaps.h"

static enum coverage coverage_of(const struct inspection *inspection) {
    const struct trace_header *header = &inspection->trace->header;
    const struct catalog *catalog = inspection->catalog;
    if (header->sample_bytes || header->modes & (MODE_WAS_PAUSED | MODE_BLIND) ||
        header->lost_events || inspection->trace->damaged_parts ||
        !snapshot_is_exact(inspection->snapshot))
        return LACKS_ANY_BLOCKS;
    for (guint i = 0; i < catalog->heaps->len; i++) {
        struct heap heap = g_array_index(catalog->heaps, struct heap, i);
        if (heap.name && !(heap.flags & HEAP_FREES_KNOWN))
            return LACKS_ANY_BLOCKS;
    }
    for (guint i = 0; i < catalog->notes->len; i++) {
        enum gap_kind gap = g_array_index(catalog->notes, struct note, i).gap;
        if (gap == GAP_ALLOCATOR || gap == GAP_RUNTIME)
            return LACKS_ANY_BLOCKS;
    }
    bool has_old_blocks = header->modes & MODE_LATE ||
                          catalog_image_at(catalog, inspection->snapshot->stamp).is_forked;
    return has_old_blocks ? LACKS_OLD_BLOCKS : COVERS_ALL;
}

static struct counts *counts_of(const struct inspection *inspection, uint32_t block) {
    uint32_t bucket = inspection->buckets[inspection->census->blocks[block].cell];
    return bucket == NO_BUCKET
               ? NULL
               : &g_array_index(inspection->profile->buckets, struct bucket, bucket).counts;
}

static void add_verdict(struct counts *counts, enum verdict verdict, double blocks, double bytes) {
    if (!counts)
        return;
    counts->lost_blocks += verdict_is_lost(verdict) ? blocks : 0;
    counts->lost_bytes += verdict_is_lost(verdict) ? bytes : 0;
    counts->indirectly_lost_bytes += verdict == VERDICT_INDIRECTLY_LOST ? bytes : 0;
    counts->possibly_lost_bytes += verdict == VERDICT_POSSIBLY_LOST ? bytes : 0;
}

static void add_verdicts(const struct inspection *inspection, const struct graph *graph) {
    const struct census *census = graph->census;
    for (uint32_t i = 0; i < census->count; i++) {
        uint32_t host = census_host(census, i);
        double weight = census->blocks[i].weight, bytes = weight * (double)census->blocks[i].size;
        if (graph->states[i].verdict != VERDICT_REACHABLE)
            add_verdict(counts_of(inspection, i), graph->states[i].verdict, weight, bytes);
        /* A guest's bytes count only once: see replay/nesting.h. */
        if (host != NO_BLOCK && counts_of(inspection, i))
            add_verdict(counts_of(inspection, host), graph->states[host].verdict, 0, -bytes);
    }
}

static double whole_within(double amount, double most) { return CLAMP(round(amount), 0, most); }

/* What is lost is a part of what is leaked, which leaves out the buffers that libraries keep. */
static void finish_counts(struct counts *counts) {
    counts->has_snapshot = true;
    counts->lost_bytes = whole_within(counts->lost_bytes, counts->leaked_bytes);
    counts->lost_blocks = whole_within(counts->lost_blocks, counts->live_blocks);
    counts->indirectly_lost_bytes = whole_within(counts->indirectly_lost_bytes, counts->lost_bytes);
    counts->possibly_lost_bytes =
        whole_within(counts->possibly_lost_bytes, counts->leaked_bytes - counts->lost_bytes);
}

/* A gap of a snapshot concerns no other metric. */
static struct gap *only_lost(struct gap *gap) {
    memset(gap->most, 0, sizeof gap->most);
    gap->most[METRIC_LOST] = GAP_UNBOUNDED;
    return gap;
}

static void explain_inexact(const struct inspection *inspection) {
    const struct snapshot *snapshot = inspection->snapshot;
    const struct process *process = inspection->process;
    uint64_t stops[THREAD_STOPS] = {0};
    for (guint i = 0; i < snapshot->threads->len; i++)
        stops[g_array_index(snapshot->threads, struct snapshot_thread, i).stop]++;
    if (stops[THREAD_NOT_STOPPED])
        only_lost(profile_gap(
            inspection->profile, process, GAP_SNAPSHOT,
            "%s thread%s of %s did not stop for the snapshot, so what is lost is not certain. End "
            "such threads before the snapshot.",
            format_count(stops[THREAD_NOT_STOPPED]).text, plural(stops[THREAD_NOT_STOPPED]),
            process_title(process)));
    if (stops[THREAD_STOPPED_IN_HOOK])
        only_lost(profile_gap(inspection->profile, process, GAP_SNAPSHOT,
                              "A thread of %s was inside the allocator during the snapshot, so "
                              "what is lost is not certain. Take another snapshot.",
                              process_title(process)));
    if (snapshot->unread_bytes)
        only_lost(profile_gap(inspection->profile, process, GAP_SNAPSHOT,
                              "The snapshot could not read %s of the memory of %s, so what is lost "
                              "is not certain. Keep pointers out of memory that cannot be read.",
                              format_bytes(snapshot->unread_bytes).text, process_title(process)));
}

struct graph *lost_count(const struct inspection *inspection) {
    struct profile *profile = inspection->profile;
    g_autofree struct block_traits *traits = block_traits_list(inspection);
    enum coverage coverage = coverage_of(inspection);
    struct graph *graph = graph_build(&(struct graph_input){inspection->trace, inspection->catalog,
                                                            inspection->snapshot,
                                                            inspection->census, traits, coverage});
    if (!graph) {
        only_lost(profile_gap(profile, inspection->process, GAP_SNAPSHOT,
                              "The snapshot in %s is damaged or too large, and was left out. Copy "
                              "the trace again, or record a new one.",
                              inspection->process->trace));
        return NULL;
    }
    add_verdicts(inspection, graph);
    double not_lost = 0;
    for (guint i = 0; i < inspection->result->cells->len; i++) {
        if (inspection->buckets[i] == NO_BUCKET)
            continue;
        struct counts *counts =
            &g_array_index(profile->buckets, struct bucket, inspection->buckets[i]).counts;
        finish_counts(counts);
        not_lost += counts->leaked_bytes - counts->lost_bytes;
    }
    profile->has_snapshot = true;
    profile->has_unjudged_blocks |= !inspection->snapshot->at_exit;
    if (!snapshot_is_exact(inspection->snapshot))
        explain_inexact(inspection);
    else if (coverage == LACKS_ANY_BLOCKS && not_lost)
        only_lost(profile_gap(profile, inspection->process, GAP_SNAPSHOT,
                              "The trace lacks some blocks of %s, so the pointers in free memory "
                              "count too, and more may be lost than is shown. Record every "
                              "allocation, in heaps whose frees are known.",
                              process_title(inspection->process)))
            ->most[METRIC_LOST] = estimate_round(not_lost);
    else if (inspection->trace->header.modes & MODE_LATE && not_lost)
        only_lost(profile_gap(profile, inspection->process, GAP_SNAPSHOT,
                              "The blocks that %s had before alloctrace attached count as roots, "
                              "even if they are lost or free, so more may be lost than is shown. "
                              "Start it with alloctrace record.",
                              process_title(inspection->process)))
            ->most[METRIC_LOST] = estimate_round(not_lost);
    return graph;
}

void lost_check_processes(struct profile *profile, const struct query *query) {
    g_autoptr(GHashTable) lacking = g_hash_table_new(NULL, NULL);
    const struct process *first = NULL;
    double leaked = 0;
    for (guint i = 0; profile->has_snapshot && i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->counts.has_snapshot || !bucket->counts.leaked_bytes)
            continue;
        first = first ? first : bucket->process;
        leaked += bucket->counts.leaked_bytes;
        g_hash_table_add(lacking, (gpointer)bucket->process);
    }
    if (!first)
        return;
    profile->has_unjudged_blocks = true;
    guint others = g_hash_table_size(lacking) - 1;
    g_autofree char *more = g_strdup_printf(" and %s more process%s have",
                                            format_count(others).text, others == 1 ? "" : "es");
    only_lost(profile_gap(profile, NULL, GAP_SNAPSHOT,
                          "%s%s no snapshot%s, so up to %s more may be lost. Record with "
                          "--snapshot, and let each process exit, or run alloctrace snapshot.",
                          process_title(first), others ? more : " has",
                          query->filter.has_to ? " before --to" : "", format_size(leaked).text))
        ->most[METRIC_LOST] = estimate_round(leaked);
}

const char *lost_doubt(const struct profile *profile, const struct query *query) {
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (gap->kind == GAP_SNAPSHOT && gap->most[METRIC_LOST] == GAP_UNBOUNDED)
            return gap->text;
    }
    if (!profile->has_snapshot)
        return query->filter.has_to
                   ? "the trace has no snapshot before --to. Give a later time, or take one while "
                     "the program runs, with alloctrace snapshot."
                   : "the trace has no snapshot. Record with --snapshot. If the program does not "
                     "exit by itself, take one while it runs, with alloctrace snapshot.";
    if (profile->sample_bytes)
        return "a sample lacks most blocks, and so cannot tell what is lost. Record without "
               "--sample-bytes.";
    if (profile_has_gap(profile, GAP_PAUSE))
        return "the trace lacks the blocks of a pause, and so cannot tell what is lost. Record "
               "with "
               "no pause.";
    return NULL;
}
