/* Exports the formats that are a list of stacks with one weight each: folded and speedscope. */
#include "base/intern.h"
#include "base/numbers.h"
#include "exports/exports.h"
#include "profile/rows.h"
#include "views/json.h"
#include "views/terminal.h"
#include "views/text.h"

/* Returns the frames of the row's stack, outermost first. */
static GPtrArray *frames_of(const struct profile *profile, const struct query *query,
                            const struct row *row) {
    GPtrArray *frames = g_ptr_array_new();
    for (uint32_t at = row->leader->path; at; at = path_at(profile->paths, at)->parent) {
        const struct frame *frame = path_at(profile->paths, at)->frame;
        g_ptr_array_insert(
            frames, 0,
            (gpointer)(query->show.keys & BY_LINE ? frame->line_key : frame->function_key));
    }
    return frames;
}

static unsigned part_keys(const struct query *query) { return query->show.keys & PART_KEYS; }

/* Time is in microseconds. */
static struct formatted weight_of(const struct row *row, enum metric metric) {
    return format_exactly(metric_is_time(metric) ? floor((double)row->counts.nanoseconds / 1000)
                                                 : counts_get(&row->counts, metric));
}

static void print_name(char *name, bool is_first) {
    print(PLAIN, "%s%s", is_first ? "" : ";", g_strdelimit(name, ";", ':'));
    g_free(name);
}

void export_folded(const struct profile *profile, const struct query *query) {
    g_autoptr(GArray) rows = rows_group(profile, BY_STACK | part_keys(query), profile->metric);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_autoptr(GPtrArray) frames = frames_of(profile, query, row);
        if (part_keys(query) || !frames->len)
            print_name(part_keys(query) ? text_part(row->leader, query->show.keys)
                                        : g_strdup("[no stack]"),
                       true);
        for (guint n = 0; n < frames->len; n++)
            print_name((query->show.keys & BY_LINE ? text_frame : text_function)(frames->pdata[n]),
                       n == 0 && !part_keys(query));
        print(PLAIN, " %s", weight_of(row, profile->metric).text);
        newline();
        terminal_progress_of_writing(i + 1, rows->len);
    }
}

static void put_frames(struct json *json, const GPtrArray *frames) {
    json_object(json, "shared");
    json_array(json, "frames");
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        g_autofree char *name = text_function(frame);
        json_object(json, NULL);
        json_text(json, "name", name);
        if (frame->file)
            json_text(json, "file", frame->file);
        if (frame->line)
            json_number(json, "line", frame->line);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_profile(struct json *json, const struct profile *part, const struct query *query,
                        GHashTable *numbers, GPtrArray *all) {
    enum metric metric = part->metric;
    g_autoptr(GArray) rows = rows_group(part, BY_STACK, metric);
    g_autofree char *name =
        part->part ? text_part(part->part, query->show.keys) : g_strdup(metrics[metric].name);
    json_object(json, NULL);
    json_text(json, "type", "sampled");
    json_text(json, "name", name);
    json_text(json, "unit",
              metric_is_time(metric)               ? "microseconds"
              : metrics[metric].unit == UNIT_BYTES ? "bytes"
                                                   : "none");
    json_number(json, "startValue", 0);
    json_literal(json, "endValue", weight_of(&(struct row){part->totals}, metric).text);
    json_array(json, "samples");
    for (guint i = 0; i < rows->len; i++) {
        g_autoptr(GPtrArray) frames = frames_of(part, query, &g_array_index(rows, struct row, i));
        json_array(json, NULL);
        for (guint n = 0; n < frames->len; n++)
            json_number(json, NULL, intern_index(numbers, all, frames->pdata[n]));
        json_end_array(json);
        terminal_progress_of_writing(i + 1, rows->len);
    }
    json_end_array(json);
    json_array(json, "weights");
    for (guint i = 0; i < rows->len; i++)
        json_literal(json, NULL, weight_of(&g_array_index(rows, struct row, i), metric).text);
    json_end_array(json);
    json_end_object(json);
}

void export_speedscope(const struct profile *profile, const struct query *query) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    struct json *json = json_open(false);
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(json, "exporter", "alloctrace@" ALLOCTRACE_VERSION);
    json_text(json, "name", ((const struct process *)profile->processes->pdata[0])->command);
    json_array(json, "profiles");
    for (guint i = 0; i < parts->len; i++)
        put_profile(json, parts->pdata[i], query, numbers, frames);
    json_end_array(json);
    put_frames(json, frames);
    json_end(json);
}
