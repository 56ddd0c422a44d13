#include "profile/rows.h"
#include "views/json.h"
#include "views/views.h"

static void put_row(yajl_gen json, const struct profile *profile, const struct row *row,
                    unsigned keys) {
    const struct entry *leader = row->leader;
    json_object(json, NULL);
    json_counts(json, &row->counts);
    if (profile->memory.jemalloc.resident || profile->totals.rounding_bytes)
        json_number(json, "rounding_bytes", row->counts.rounding_bytes);
    json_seconds(json, "total_seconds", row->inclusive_ns);
    json_text(json, "heap", row->heap);
    json_text(json, "type", row->type);
    json_number_if(json, "thread", leader->thread.tid, leader->thread.tid);
    json_text(json, "region", leader->region);
    if (keys & (BY_LINE | BY_FUNCTION | BY_STACK))
        json_text(json, "cause", entry_cause(profile, leader));
    if (keys & BY_THREAD)
        json_text(json, "thread_name", leader->thread.name);
    if (keys & BY_SIZE)
        json_number(json, "size", leader->size);
    if (keys & BY_PROCESS) {
        json_number(json, "process", leader->process->pid);
        json_text(json, "program", leader->process->program);
    }
    json_place(json, profile, leader, keys);
    json_end_object(json);
}

void view_report_json(const struct profile *profile, const struct query *query) {
    unsigned keys = query->keys ? query->keys : BY_LINE;
    g_autoptr(GArray) rows = rows_group(profile, keys, query->metric);
    guint shown = query->limit > 0 ? MIN(rows->len, (guint)query->limit) : rows->len;
    yajl_gen json = json_begin(profile);
    json_array(json, "rows");
    for (guint i = 0; i < shown; i++)
        put_row(json, profile, &g_array_index(rows, struct row, i), keys);
    json_end_array(json);
    json_end(json);
}
