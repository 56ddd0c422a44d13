#include "page/history.h"

#include "views/row.h"

static void put_numbers(struct json *json, const char *key, const double *numbers, size_t count) {
    json_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_number(json, NULL, estimate_round(MAX(numbers[i], 0)));
    json_end_array(json);
}

enum slice_column { STACKS, SLICES, ALLOCATIONS, BYTES, RISES, FALLS, SLICE_COLUMNS };

static void put_slices(struct json *json, const struct profile *profile,
                       const struct slices *slices, bool folds) {
    static const char *const keys[SLICE_COLUMNS] = {"stacks", "slices", "allocations",
                                                    "bytes",  "rises",  "falls"};
    g_autofree uint32_t *stacks = g_new(uint32_t, profile->buckets->len);
    for (guint i = 0, count = 0; i < profile->buckets->len; i++) {
        stacks[i] = count;
        count += !folds || g_array_index(profile->buckets, struct bucket, i).phase == PHASE_PROGRAM;
    }
    json_object(json, "slices");
    json_number(json, "steps", 1U << slices->shift);
    for (enum slice_column column = 0; column < SLICE_COLUMNS; column++) {
        json_array(json, keys[column]);
        for (guint i = 0; i < slices->entries->len; i++) {
            const struct slice_entry *entry =
                &g_array_index(slices->entries, struct slice_entry, i);
            const double values[SLICE_COLUMNS] = {
                [STACKS] = stacks[entry->bucket],   [SLICES] = entry->slice,
                [ALLOCATIONS] = entry->allocations, [BYTES] = entry->bytes,
                [RISES] = entry->live_change,       [FALLS] = -entry->live_change};
            json_number(json, NULL, estimate_round(MAX(values[column], 0)));
        }
        json_end_array(json);
    }
    json_end_object(json);
}

static void put_pauses(struct json *json, const GArray *pauses) {
    json_array(json, "pauses");
    for (guint i = 0; i < pauses->len; i++) {
        struct collector_pause pause = g_array_index(pauses, struct collector_pause, i);
        json_object(json, NULL);
        json_number(json, "start", estimate_round(pause.start * 1e6));
        json_number(json, "microseconds", estimate_round(pause.seconds * 1e6));
        json_number(json, "collections", pause.collections);
        json_number(json, "full", pause.full_collections);
        json_end_object(json);
    }
    json_end_array(json);
}

void page_put_history(struct json *json, const struct profile *profile,
                      const struct history *history, bool folds) {
    json_object(json, "history");
    json_number(json, "microseconds", estimate_round(history->seconds * 1e6));
    json_bool(json, "cumulative", history->is_cumulative);
    json_array(json, "sites");
    for (guint i = 0; i < history->top_rows->len; i++) {
        g_autofree char *where =
            row_where(profile, BY_LINE, &g_array_index(history->top_rows, struct row, i));
        json_text(json, NULL, where);
    }
    json_end_array(json);
    json_array(json, "steps");
    for (int i = 0; i < HISTORY_STEPS; i++)
        put_numbers(json, NULL, history->series[i], SERIES_COUNT);
    json_end_array(json);
    put_numbers(json, "resident", history->resident, HISTORY_STEPS);
    put_numbers(json, "sizes", history->sizes, SIZE_BINS);
    put_numbers(json, "lifetimes", history->lifetimes, LIFE_BINS);
    put_pauses(json, history->pauses);
    put_slices(json, profile, &history->slices, folds);
    json_array(json, "regions");
    for (guint i = 0; i < history->regions->len; i++) {
        struct region_span span = g_array_index(history->regions, struct region_span, i);
        json_object(json, NULL);
        json_text(json, "name", span.path);
        put_numbers(json, "microseconds", (double[]){span.begin * 1e6, span.end * 1e6}, 2);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
