#include "analyses/history.h"

#include "profile/rerun.h"
#include "replay/blocks.h"

/* Adds one process's events to the history. */
struct recorder {
    struct history *history;
    const struct bucket *buckets;
    const uint8_t *series_of_bucket;
    double start; /* in seconds since the first process began */
    int step;
    double live[SERIES_COUNT], sum, best[SERIES_COUNT], best_sum;
    /* The blocks that the replay does not date. `size` holds the time of birth, in microseconds. */
    struct blocks births;
    GHashTable *last_spans; /* by a region's path: 1 + the index of its last span */
};

static int step_at(const struct history *history, double seconds) {
    return (int)CLAMP(seconds / history->seconds * HISTORY_STEPS, 0, HISTORY_STEPS - 1);
}

static void note_level(struct recorder *recorder) {
    memcpy(recorder->best, recorder->live, sizeof recorder->live);
    recorder->best_sum = recorder->sum;
}

static void advance(struct recorder *recorder, int step) {
    for (; recorder->step < step; recorder->step++) {
        for (int i = 0; i < SERIES_COUNT; i++)
            recorder->history->series[recorder->step][i] += recorder->best[i];
        note_level(recorder);
    }
}

static void see_mark(struct recorder *recorder, const struct sighting *sighting, double now) {
    enum { MOST_SPANS = 4096 };
    struct history *history = recorder->history;
    if (!sighting->region || strchr(sighting->region, '/'))
        return;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->last_spans, sighting->region));
    struct region_span *last =
        number ? &g_array_index(history->regions, struct region_span, number - 1) : NULL;
    bool begins = sighting->what.event->mark == MARK_BEGIN;
    if (last && (!begins || now - last->end < history->seconds / HISTORY_STEPS)) {
        last->end = now;
    } else if (history->regions->len < MOST_SPANS) {
        g_array_append_vals(history->regions, &(struct region_span){sighting->region, now, now}, 1);
        g_hash_table_insert(recorder->last_spans, (gpointer)sighting->region,
                            GUINT_TO_POINTER(history->regions->len));
    }
}

static void count_block(struct recorder *recorder, const struct sighting *sighting) {
    struct history *history = recorder->history;
    const struct occurrence *what = &sighting->what;
    uint64_t key = what->address ^ (uint64_t)what->event->heap << 56,
             now = (uint64_t)(sighting->seconds * 1e6);
    if (!what->is_free) {
        history
            ->sizes[MIN((g_bit_storage(MAX(what->event->size, 16) - 1) - 3) / 2, SIZE_BINS - 1)] +=
            what->weight;
        if (!sighting->bucket->counts.frees_unknown && key) {
            history->lifetimes[LIFE_UNFREED] += what->weight;
            if (!what->birth)
                blocks_put(&recorder->births, (struct block){key, now});
        }
        return;
    }
    uint64_t age = sighting->age_us;
    if (!what->birth) {
        struct block birth = blocks_take(&recorder->births, key);
        if (!birth.address)
            return;
        age = now - MIN(birth.size, now);
    }
    int bin = LIFE_SHORTEST;
    for (uint64_t limit = 10000; bin < LIFE_LONGEST && age >= limit; limit *= 10)
        bin++;
    history->lifetimes[bin] += what->weight;
    history->lifetimes[LIFE_UNFREED] -= what->weight;
}

static void add_to_slice(struct recorder *recorder, const struct sighting *sighting,
                         double change) {
    const struct occurrence *what = &sighting->what;
    struct slice_entry *entry =
        slices_entry(&recorder->history->slices, (uint32_t)(sighting->bucket - recorder->buckets),
                     (unsigned)recorder->step);
    entry->live_change += change;
    if (what->is_summary || (!what->is_free && !what->is_dropped)) {
        entry->allocations += what->weight;
        entry->bytes += (double)(what->is_summary ? what->allocated : what->bytes);
    }
}

static void see(void *context, const struct sighting *sighting) {
    struct recorder *recorder = context;
    const struct occurrence *what = &sighting->what;
    double now = recorder->start + sighting->seconds;
    if (!sighting->bucket)
        return see_mark(recorder, sighting, now);
    if (what->event->cpu_sample)
        return;
    advance(recorder, step_at(recorder->history, now));
    int series = recorder->series_of_bucket[sighting->bucket - recorder->buckets];
    if (series != SERIES_FOLDED && !what->is_dropped)
        count_block(recorder, sighting);
    double change = !what->is_free                     ? (double)what->bytes
                    : recorder->history->is_cumulative ? 0
                                                       : -(double)what->bytes;
    if (what->is_summary && recorder->history->is_cumulative)
        change = (double)what->allocated;
    if (series != SERIES_FOLDED && (change || what->weight || !what->is_summary))
        add_to_slice(recorder, sighting, change);
    recorder->live[series] += change;
    recorder->sum += change;
    if (recorder->sum > recorder->best_sum)
        note_level(recorder);
}

static void add_resident(struct history *history, const struct process *process, double start) {
    double levels[HISTORY_STEPS] = {0}, last = 0;
    int step = step_at(history, start);
    for (guint i = 0; i < process->resident->len; i++) {
        struct resident_point point = g_array_index(process->resident, struct resident_point, i);
        for (int next = step_at(history, start + point.seconds); step < next;)
            levels[++step] = last;
        last = (double)point.bytes;
        levels[step] = MAX(levels[step], last);
    }
    for (int i = 0; i < HISTORY_STEPS; i++)
        history->resident[i] += levels[i];
}

static void add_pauses(struct history *history, const struct process *process, double start) {
    enum { MOST_PER_STEP = 4 };
    struct collector_pause *last = NULL;
    for (guint i = 0; i < process->pauses->len; i++) {
        struct collector_pause pause = g_array_index(process->pauses, struct collector_pause, i);
        pause.start += start;
        if (last && pause.start - last->start < history->seconds / HISTORY_STEPS / MOST_PER_STEP) {
            last->seconds += pause.seconds;
            last->collections += pause.collections;
            last->full_collections += pause.full_collections;
        } else {
            g_array_append_val(history->pauses, pause);
            last =
                &g_array_index(history->pauses, struct collector_pause, history->pauses->len - 1);
        }
    }
}

static int compare_weights(gconstpointer left, gconstpointer right, gpointer history) {
    const struct counts *a = &((const struct row *)left)->counts,
                        *b = &((const struct row *)right)->counts;
    if (((const struct history *)history)->is_cumulative)
        return counts_compare(a, b, METRIC_BYTES);
    double of_a = MAX(a->peak_bytes, a->leaked_bytes), of_b = MAX(b->peak_bytes, b->leaked_bytes);
    return of_a != of_b ? (of_a < of_b) - (of_a > of_b) : counts_compare(a, b, METRIC_BYTES);
}

static uint8_t *choose_series(struct history *history, const struct profile *profile, bool folds) {
    const struct bucket *buckets = (const void *)profile->buckets->data;
    g_autofree guint *row_of_bucket = g_new(guint, profile->buckets->len);
    g_autoptr(GArray) rows = rows_gather(profile, BY_LINE, METRIC_BYTES, row_of_bucket);
    history->top_rows = g_array_new(false, false, sizeof(struct row));
    for (guint i = 0; i < rows->len; i++) {
        struct row *row = &g_array_index(rows, struct row, i);
        if (row->counts.allocations && (!folds || row->leader->phase == PHASE_PROGRAM))
            g_array_append_vals(history->top_rows, row, 1);
    }
    g_array_sort_with_data(history->top_rows, compare_weights, history);
    g_array_set_size(history->top_rows, MIN(history->top_rows->len, TOP_ROWS));
    uint8_t *series = g_new(uint8_t, profile->buckets->len);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *leader = g_array_index(rows, struct row, row_of_bucket[i]).leader;
        series[i] = SERIES_OTHERS;
        for (guint n = 0; n < history->top_rows->len; n++)
            series[i] = g_array_index(history->top_rows, struct row, n).leader == leader
                            ? (uint8_t)n
                            : series[i];
        series[i] = folds && buckets[i].phase != PHASE_PROGRAM ? SERIES_FOLDED : series[i];
    }
    return series;
}

static double start_of(const struct profile *profile, const struct process *process) {
    uint64_t first = UINT64_MAX;
    for (guint i = 0; i < profile->processes->len; i++)
        first = MIN(first, ((const struct process *)profile->processes->pdata[i])->start_unix_ns);
    return (double)(process->start_unix_ns - first) * 1e-9;
}

struct history *history_new(const struct profile *profile, const struct query *query,
                            GError **error) {
    struct history *history = g_new0(struct history, 1);
    history->is_cumulative = profile->totals.frees_unknown;
    history->regions = g_array_new(false, false, sizeof(struct region_span));
    history->pauses = g_array_new(false, false, sizeof(struct collector_pause));
    history->seconds = 1e-6;
    slices_init(&history->slices, profile->buckets->len);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        history->seconds = MAX(history->seconds, start_of(profile, process) + process->seconds);
    }
    g_autofree uint8_t *series = choose_series(history, profile, !query->filter.phases);
    bool fine = true;
    for (guint i = 0; fine && i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        struct recorder recorder = {history, (const void *)profile->buckets->data, series,
                                    start_of(profile, process),
                                    .last_spans = g_hash_table_new(NULL, NULL)};
        fine = rerun(profile, query, process, see, &recorder, error);
        advance(&recorder,
                history->is_cumulative
                    ? HISTORY_STEPS
                    : MAX(recorder.step, step_at(history, recorder.start + process->seconds)) + 1);
        add_resident(history, process, recorder.start);
        add_pauses(history, process, recorder.start);
        blocks_deinit(&recorder.births);
        g_hash_table_unref(recorder.last_spans);
    }
    if (!fine)
        g_clear_pointer(&history, history_free);
    return history;
}

void history_free(struct history *history) {
    g_array_unref(history->top_rows);
    g_array_unref(history->regions);
    g_array_unref(history->pauses);
    slices_deinit(&history->slices);
    g_free(history);
}
