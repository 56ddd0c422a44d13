#include "profile/rows.h"
#include "views/growth.h"
#include "views/json.h"
#include "views/terminal.h"
#include "views/timed.h"
#include "views/views.h"

static void put_row(struct json *json, const struct profile *profile, const struct row *row,
                    unsigned keys) {
    json_object(json, NULL);
    json_counts(json, &row->counts);
    if (profile->memory.jemalloc.resident || profile->totals.rounding_bytes)
        json_amount(json, "rounding_bytes", true, row->counts.rounding_bytes);
    json_seconds(json, "total_seconds", row->inclusive_ns);
    json_row_keys(json, profile, row, keys);
    json_end_object(json);
}

void report_put_rows(struct json *json, const struct profile *profile, const struct query *query) {
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = rows_group(profile, keys, profile->metric);
    size_t shown = query_rows_shown(query, rows->len, SIZE_MAX);
    json_array(json, "rows");
    for (guint i = 0; i < shown; i++) {
        put_row(json, profile, &g_array_index(rows, struct row, i), keys);
        terminal_progress_of_writing(i + 1, shown);
    }
    json_end_array(json);
}

void view_report_json(const struct profile *profile, const struct query *query) {
    struct json *json = json_begin(profile);
    timed_put(json, profile, query);
    growth_put(json, profile);
    report_put_rows(json, profile, query);
    json_end(json);
}
