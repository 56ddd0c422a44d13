#include "page/page.h"

#include <stdio.h>

#include "page/history.h"
#include "page/holders.h"
#include "page/stacks.h"
#include "page_files.h"
#include "profile/source_text.h"
#include "views/diff.h"
#include "views/ir.h"
#include "views/row.h"
#include "views/text.h"
#include "views/views.h"

enum { MOST_LINE_ROWS = 2000, MOST_IR_FUNCTIONS = 300, MOST_SOURCE_BYTES = 8 << 20 };

static void put_metrics(struct json *json) {
    json_array(json, "metrics");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_object(json, NULL);
        json_text(json, "name", metrics[metric].name);
        json_text(json, "title", metrics[metric].title);
        json_text(json, "key", metrics[metric].key);
        json_text(json, "unit", metric_unit_name(metric));
        json_bool(json, "in_diffs", metrics[metric].is_in_diffs);
        json_end_object(json);
    }
    json_end_array(json);
}

static struct json *begin(const struct profile *profile) {
    const char *const pieces[] = {PAGE_INDEX_HTML, "<style>", PAGE_PAGE_CSS,
                                  "</style>\n<script type=\"application/json\" id=\"data\">"};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        (void)fputs(pieces[i], stdout);
    struct json *json = json_open(true);
    json->has_cpu_samples = profile->has_cpu_samples;
    put_metrics(json);
    json_text(json, "metric", metrics[profile->metric].name);
    return json;
}

static void end(struct json *json) {
    static const char *const scripts[] = {PAGE_SCRIPTS};
    json_end(json);
    (void)fputs("</script>\n<script type=\"module\">\n", stdout);
    /* The scripts are joined into one, in the order in which they need each other, without their
     * imports. */
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_auto(GStrv) lines = g_strsplit(scripts[i], "\n", -1);
        for (char **line = lines; *line; line++)
            if (!g_str_has_prefix(*line, "import "))
                puts(*line);
    }
    puts("</script>");
}

/* Writes the greatest rows by each metric, so that the table's top is right however it is
 * sorted; and for each bucket, which of those it is in. */
static void put_line_rows(struct json *json, const struct profile *profile) {
    g_autoptr(GArray) rows = rows_gather(profile, BY_LINE, METRIC_ALLOCATIONS, NULL);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    const struct bucket *buckets = (const void *)profile->buckets->data;
    g_autofree guint *site_numbers = g_new0(guint, profile->buckets->len);
    json_number(json, "site_count", rows->len);
    json_array(json, "sites");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        rows_sort(rows, metric);
        for (guint i = 0; i < MIN(rows->len, MOST_LINE_ROWS / METRIC_COUNT); i++) {
            const struct row *row = &g_array_index(rows, struct row, i);
            if (!counts_any(&row->counts) || !g_hash_table_add(shown, (gpointer)row->leader))
                continue;
            for (const struct member *member = row->members; member; member = member->next)
                site_numbers[member->bucket - buckets] = g_hash_table_size(shown);
            g_autofree char *where = row_where(profile, BY_LINE, row),
                            *what = row_what(profile, BY_LINE, row);
            const struct frame *frame = row_frame(profile, row);
            json_object(json, NULL);
            json_counts(json, &row->counts);
            json_text(json, "where", where);
            json_text(json, "what", what);
            json_text(json, "function", frame ? frame->function : NULL);
            json_text(json, "file", frame ? frame->file : NULL);
            json_end_object(json);
        }
    }
    json_end_array(json);
    json_array(json, "stack_sites");
    for (guint i = 0; i < profile->buckets->len; i++)
        json_number_if(json, NULL, site_numbers[i], site_numbers[i] - 1);
    json_end_array(json);
}

/* The user's own files come first, and libraries' as far as there is room. */
static void put_sources(struct json *json, const struct profile *profile, const struct query *query,
                        const GPtrArray *functions) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t used = 0;
    json_array(json, "sources");
    for (guint i = 0; i < 2 * functions->len; i++) {
        const struct frame *function =
            functions->pdata[i < functions->len ? i : i - functions->len];
        bool is_own = !(function->traits & FRAME_LIBRARY);
        if (is_own != (i < functions->len) || used > MOST_SOURCE_BYTES / (is_own ? 1 : 8) ||
            !g_hash_table_add(seen, (gpointer)page_source_key(function)))
            continue;
        struct source source = source_read(profile, query, function->file, function->version);
        if (source.text && source.size < MOST_SOURCE_BYTES) {
            json_object(json, NULL);
            json_text(json, "file", function->file);
            json_text(json, "key", page_source_key(function));
            json_text(json, "text", source.text);
            json_bool(json, "changed", source.has_changed);
            json_end_object(json);
            used += source.size;
        }
        g_free(source.text);
    }
    json_end_array(json);
}

static bool put_ir(struct json *json, const struct profile *profile, const struct ir *ir,
                   GError **error) {
    struct mapping mapping;
    bool mapped = mapping_init(&mapping, ir, profile, NULL, error);
    json_array(json, "ir");
    if (mapped)
        ir_put_functions(json, &(struct ir_view){&mapping, profile,
                                                 &(struct query){.show.limit = MOST_IR_FUNCTIONS}});
    json_end_array(json);
    mapping_deinit(&mapping);
    return mapped;
}

static void put_folded(struct json *json, const struct profile *profile) {
    json_object(json, "folded");
    for (int phase = PHASE_STARTUP; phase < PHASE_COUNT; phase++) {
        json_object(json, phase_title(phase));
        json_counts(json, &profile->folded[phase]);
        json_end_object(json);
    }
    json_end_object(json);
}

bool page_write(struct profile *profile, const struct query *query, const struct ir *ir,
                const struct holders *holders, GError **error) {
    struct history *history = history_new(profile, query, error);
    if (!history)
        return false;
    struct json *json = begin(profile);
    page_put_history(json, profile, history, !query->filter.phases);
    history_free(history);
    json_object(json, "compilation");
    compile_time_put(json, profile, ir);
    json_end_object(json);
    if (!query->filter.phases)
        profile_fold_phases(profile);
    json_summary(json, profile);
    put_folded(json, profile);
    put_line_rows(json, profile);
    g_autoptr(GPtrArray) functions = page_put_stacks(json, (const struct profile *[]){profile}, 1);
    page_put_holders(json, holders, profile);
    put_sources(json, profile, query, functions);
    bool whole = put_ir(json, profile, ir, error);
    end(json);
    return whole;
}

void page_write_diff(const struct profile *old, const struct profile *new,
                     const char *const titles[SIDES]) {
    struct json *json = begin(new);
    json_array(json, "titles");
    for (int side = 0; side < SIDES; side++)
        json_text(json, NULL, titles[side]);
    json_end_array(json);
    struct comparison comparison;
    comparison_init(&comparison, old, new, BY_FUNCTION, new->metric);
    diff_put_all(json, &comparison, MOST_LINE_ROWS);
    comparison_deinit(&comparison);
    g_ptr_array_unref(page_put_stacks(json, (const struct profile *[]){old, new}, SIDES));
    end(json);
}
