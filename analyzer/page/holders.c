#include "page/holders.h"

#include "views/holders.h"
#include "views/row.h"

enum { MOST_ROWS = 500, MOST_HOLDERS = 5 };

static void put_row(struct json *json, const struct profile *profile, const struct held_row *row) {
    const struct frame *frame = row_frame(profile, &row->row);
    g_autofree char *heading = holders_heading(row),
                    *where = row_where(profile, BY_LINE, &row->row);
    g_autoptr(GArray) lines = holders_lines(profile, row, MOST_HOLDERS);
    json_object(json, NULL);
    json_text(json, "heading", heading);
    json_text(json, "where", where);
    json_text(json, "function", frame ? frame->function : NULL);
    json_text(json, "file", frame ? frame->file : NULL);
    json_array(json, "lines");
    for (guint i = 0; i < lines->len; i++) {
        const struct holder_line *line = &g_array_index(lines, struct holder_line, i);
        json_object(json, NULL);
        json_text(json, "label", line->label);
        json_text(json, "place", line->place);
        json_text(json, "text", line->text);
        json_bool(json, "is_root", line->is_root);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void page_put_holders(struct json *json, const struct holders *holders,
                      const struct profile *profile) {
    if (!holders->processes->len)
        return;
    guint count = profile->buckets->len;
    /* There are no more rows than buckets. `places` has each shown row's index plus 1. */
    g_autofree guint *row_of_bucket = g_new(guint, count + 1), *places = g_new0(guint, count + 1);
    g_autoptr(GArray) rows =
        held_rows_find(holders, profile, BY_LINE, METRIC_LEAKED, row_of_bucket);
    json_object(json, "holders");
    json_text(json, "caution", holders_caution);
    json_array(json, "rows");
    for (guint i = 0; i < MIN(rows->len, MOST_ROWS); i++) {
        const struct held_row *row = &g_array_index(rows, struct held_row, i);
        places[row->number] = i + 1;
        put_row(json, profile, row);
    }
    json_end_array(json);
    json_array(json, "row_of_stack");
    for (guint i = 0; i < count; i++)
        json_number_if(json, NULL, places[row_of_bucket[i]], places[row_of_bucket[i]] - 1);
    json_end_array(json);
    json_end_object(json);
}
