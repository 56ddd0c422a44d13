#include "profile/profile.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "profile/explain.h"
#include "profile/gaps.h"
#include "profile/matching.h"
#include "profile/rows.h"
#include "typed/records.h"

static void process_free(gpointer pointer) {
    struct process *process = pointer;
    g_clear_pointer(&process->trends, g_array_unref);
    g_clear_pointer(&process->cells, g_array_unref);
    g_clear_pointer(&process->pauses, g_array_unref);
    g_clear_pointer(&process->resident, g_array_unref);
    g_clear_pointer(&process->schedule, g_array_unref);
    g_free(process);
}

struct profile *profile_new(const struct query *query) {
    struct profile *profile = g_new(struct profile, 1);
    *profile =
        (struct profile){.explainer = explainer_new(profile, query),
                         .processes = g_ptr_array_new_with_free_func(process_free),
                         .other_processes = g_ptr_array_new_with_free_func(process_free),
                         .other_programs = g_array_new(false, false, sizeof(struct other_program)),
                         .buckets = g_array_new(false, false, sizeof(struct bucket)),
                         .paths = paths_new(),
                         .other_heaps = g_hash_table_new(NULL, NULL),
                         .ir_texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                         .typed_code = typed_code_new(),
                         .workers = g_ptr_array_new_with_free_func((GDestroyNotify)workers_free),
                         .bundles = g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free),
                         .owned = g_ptr_array_new_with_free_func(g_free),
                         .regions = g_hash_table_new(NULL, NULL),
                         .typed = g_array_new(false, false, sizeof(struct typed_source)),
                         .timed = timed_new(),
                         .gaps = g_ptr_array_new_with_free_func(g_free),
                         .notes = g_ptr_array_new(),
                         .metric = query->show.metric,
                         .unshown = query->show.all_frames ? 0 : FRAME_MACHINERY};
    profile->symbolizer = symbolizer_new(query->places.debug_dirs, profile->notes);
    return profile;
}

void profile_free(struct profile *profile) {
    explainer_free(profile->explainer);
    if (!profile->borrows_symbolizer)
        symbolizer_free(profile->symbolizer);
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->other_processes);
    g_array_unref(profile->other_programs);
    g_array_unref(profile->buckets);
    g_array_unref(profile->paths);
    g_hash_table_unref(profile->other_heaps);
    g_ptr_array_unref(profile->gaps);
    g_ptr_array_unref(profile->notes);
    g_ptr_array_unref(profile->ir_texts);
    typed_code_free(profile->typed_code);
    g_ptr_array_unref(profile->owned);
    g_ptr_array_unref(profile->workers);
    g_ptr_array_unref(profile->bundles);
    g_hash_table_unref(profile->regions);
    g_array_unref(profile->typed);
    timed_free(profile->timed);
    g_free(profile);
}

const char *profile_note(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gpointer note = (gpointer)intern_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find(profile->notes, note, NULL))
        g_ptr_array_add(profile->notes, note);
    return note;
}

double profile_peak(const struct profile *profile) {
    double peak = profile->totals.peak_bytes;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        peak += profile->folded[phase].peak_bytes;
    return peak;
}

bool profile_knows(const struct profile *profile, enum metric metric) {
    return metric_is_time(metric)
               ? profile->has_cpu_samples
               : !profile->only_cpu_samples && counts_know(&profile->totals, metric);
}

/* Whether the stack may pass through a function that its frames do not name. */
static bool lacks_names(const struct profile *profile, const struct bucket *bucket) {
    for (uint32_t at = bucket->path; at; at = path_at(profile->paths, at)->parent)
        if (path_at(profile->paths, at)->frame->traits & FRAME_UNNAMED)
            return true;
    return false;
}

/* Leaves only the buckets in one of `phases` whose paths are `focused` and not `ignored`. */
static void keep_buckets(struct profile *profile, unsigned phases, const bool *focused,
                         const bool *ignored) {
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    bool has_unnamed = profile_has_gap(profile, GAP_UNNAMED);
    profile->totals = (struct counts){.has_snapshot = profile->has_snapshot};
    profile->cut_allocations = 0;
    profile->collector_ns = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &buckets[i];
        if (!(phases & 1U << bucket->phase) || (ignored && ignored[bucket->path]))
            continue;
        if (focused && !focused[bucket->path]) {
            if (bucket->cut || (has_unnamed && lacks_names(profile, bucket)))
                counts_add(&profile->unplaced, &bucket->counts);
            continue;
        }
        counts_add(&profile->totals, &bucket->counts);
        profile->cut_allocations += bucket->cut ? bucket->counts.allocations : 0;
        profile->collector_ns += bucket->collects ? bucket->counts.nanoseconds : 0;
        buckets[remaining++] = *bucket;
    }
    g_array_set_size(profile->buckets, remaining);
}

/* Notes that a JIT compiler's stacks are a sample, if the query shows or searches them. A pattern
 * may then match more or fewer blocks than it should, which a check must know. */
static void note_sampled_stacks(struct profile *profile, const struct filters *filter,
                                bool folds_phases) {
    bool searches = filter->focus || filter->ignore;
    struct counts sampled = {0};
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->counts.has_sampled_stacks &&
            (!filter->phases || filter->phases & 1U << bucket->phase))
            counts_add(&sampled, &bucket->counts);
    }
    if (!sampled.has_sampled_stacks)
        return;
    const char *text = profile_note(
        profile,
        "A JIT compiler's stacks were sampled. Its totals and the lines that called it are exact, "
        "but figures for the functions inside it are estimates. For exact ones, use alloctrace "
        "record "
        "without --sample-compiler.");
    if (searches && !folds_phases) {
        struct gap *gap = profile_gap(profile, NULL, GAP_STACKS, "%s", text);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            gap->most[metric] = estimate_round(counts_get(&sampled, metric));
    }
}

void profile_filter(struct profile *profile, const struct filters *filter, bool folds_phases) {
    g_autofree bool *focused = filter->focus ? paths_matching(profile->paths, filter->focus) : NULL;
    g_autofree bool *ignored =
        filter->ignore ? paths_matching(profile->paths, filter->ignore) : NULL;
    note_sampled_stacks(profile, filter, folds_phases);
    keep_buckets(profile, filter->phases ? filter->phases : ALL_PHASES, focused, ignored);
    if (folds_phases)
        profile_fold_phases(profile);
    if (profile->cut_allocations)
        profile_gap(profile, NULL, GAP_UNNAMED,
                    "The stack is cut in %s allocation%s: --by stack shows where, and why.",
                    format_amount(profile->cut_allocations).text,
                    plural_amount(profile->cut_allocations));
}

void profile_keep_paths(struct profile *profile, const bool *is_kept) {
    keep_buckets(profile, ALL_PHASES, is_kept, NULL);
}

void profile_fold_phases(struct profile *profile) {
    struct counts phases[PHASE_COUNT] = {0};
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        counts_add(&phases[bucket->phase], &bucket->counts);
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (phase != PHASE_PROGRAM)
            profile->folded[phase] = phases[phase];
    keep_buckets(profile, 1U << PHASE_PROGRAM, NULL, NULL);
}

static void part_free(gpointer part) {
    g_array_unref(((struct profile *)part)->buckets);
    g_free(part);
}

GPtrArray *profile_split(const struct profile *profile, unsigned keys, enum metric metric) {
    GPtrArray *parts = g_ptr_array_new_with_free_func(part_free);
    keys &= PART_KEYS;
    if (!keys || !profile->buckets->len) {
        g_array_ref(profile->buckets);
        g_ptr_array_add(parts, g_memdup2(profile, sizeof *profile));
        return parts;
    }
    g_autofree guint *row_of_bucket = g_new(guint, profile->buckets->len);
    g_autoptr(GArray) rows = rows_gather(profile, keys, metric, row_of_bucket);
    for (guint i = 0; i < rows->len; i++) {
        struct profile *part = g_memdup2(profile, sizeof *profile);
        part->buckets = g_array_new(false, false, sizeof(struct bucket));
        part->totals = g_array_index(rows, struct row, i).counts;
        part->part = g_array_index(rows, struct row, i).leader;
        g_ptr_array_add(parts, part);
    }
    for (guint i = 0; i < profile->buckets->len; i++)
        g_array_append_val(((struct profile *)parts->pdata[row_of_bucket[i]])->buckets,
                           g_array_index(profile->buckets, struct bucket, i));
    sort_pointers_by_counts(parts, offsetof(struct profile, totals), metric);
    return parts;
}
