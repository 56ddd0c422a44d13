#include "views/holders.h"

#include "base/numbers.h"
#include "views/json.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"

enum { USUAL_ROWS = 6, USUAL_HOLDERS = 3, MOST_JSON_HOLDERS = 20, LABEL_WIDTH = 9 };

/* ---- Text ---- */

static void print_row(const struct profile *profile, unsigned keys, const struct held_row *row) {
    g_autofree char *heading = holders_heading(row), *where = row_where(profile, keys, &row->row);
    print(BOLD, "%s", heading);
    print(PLACE, "   %s", where);
    newline();
    g_autoptr(GArray) lines = holders_lines(profile, row, USUAL_HOLDERS);
    size_t width = 0;
    for (guint i = 0; i < lines->len; i++)
        width = MAX(width, text_width(g_array_index(lines, struct holder_line, i).place));
    for (guint i = 0; i < lines->len; i++) {
        const struct holder_line *line = &g_array_index(lines, struct holder_line, i);
        print(DIM, "  %-*s", LABEL_WIDTH, line->label);
        if (*line->place)
            print(line->is_root ? BOLD : PLACE, "%s%*s  ", line->place,
                  (int)(width - text_width(line->place)), "");
        print(PLAIN, "%s", line->text);
        newline();
    }
    newline();
}

/* ---- JSON ---- */

static void put_root(struct json *json, const char *key, const struct root *root) {
    static const char *const kinds[SORT_COUNT] = {
        [SORT_GLOBAL] = "global",     [SORT_THREAD_LOCAL] = "thread-local",
        [SORT_VARIABLE] = "variable", [SORT_LOCAL] = "local",
        [SORT_FRAME] = "frame",       [SORT_REGISTER] = "register",
        [SORT_MEMORY] = "memory",     [SORT_LOADER] = "loader",
        [SORT_HIDDEN] = "hidden",     [SORT_GARBAGE] = "garbage",
        [SORT_LOST] = "lost"};
    json_object(json, key);
    json_text(json, "root", root->name);
    json_text(json, "kind", kinds[root->sort]);
    json_text(json, root->sort == SORT_LOCAL ? "function" : "module", root->module);
    if (root->sort == SORT_FRAME)
        json_text(json, "variable", root->local);
    json_text(json, "file", root->file);
    json_number_if(json, "line", root->line, root->line);
    json_number_if(json, "thread", root->thread.tid, root->thread.tid);
    json_number(json, "held_bytes", root->held_bytes);
    json_number(json, "retained_bytes", root->retained_bytes);
}

static void put_chain(struct json *json, const struct profile *profile,
                      const struct holder *holder) {
    const struct process_holders *holders = holder->within;
    bool is_interior = holder->doubts & DOUBT_INTERIOR;
    json_array(json, "held_by");
    for (uint32_t at = holder->link; at != holder->root; at = holders_link(holders, at)->outer) {
        const struct link *link = holders_link(holders, at);
        struct origin origin = g_array_index(holders->origins, struct origin, link->origin);
        json_object(json, NULL);
        json_place(json, profile, &(struct bucket){.path = origin.path}, BY_LINE);
        json_text(json, "type", origin.type);
        json_text(json, "heap", origin.heap);
        json_number(json, "blocks", link->blocks);
        json_number(json, "retained_bytes", link->retained_bytes);
        json_bool(json, "repeats", link->repeats);
        json_bool(json, "interior", is_interior);
        json_end_object(json);
        is_interior = link->is_interior;
    }
    put_root(json, NULL, holders_describe(profile, holders, holder->root));
    json_bool(json, "interior", is_interior);
    json_end_object(json);
    json_end_array(json);
}

static void put_holder(struct json *json, const struct profile *profile,
                       const struct holder *holder) {
    json_object(json, NULL);
    json_number(json, "bytes", holder->bytes);
    json_number(json, "blocks", holder->blocks);
    json_number(json, "chain_bytes", holder->chain_bytes);
    json_number(json, "process", holder->within->process->pid);
    put_chain(json, profile, holder);
    json_bool(json, "weak", holder->doubts & DOUBT_WEAK);
    json_number(json, "shared_bytes", holder->shared_bytes);
    if (holder->other_root == NO_INDEX) {
        json_text(json, "shared_with", NULL);
    } else {
        put_root(json, "shared_with",
                 holders_describe(profile, holder->within, holder->other_root));
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_row(struct json *json, const struct profile *profile, unsigned keys,
                    const struct held_row *row) {
    const struct holder *holders = (const void *)row->holders->data;
    json_object(json, NULL);
    json_counts(json, &row->row.counts);
    json_row_keys(json, profile, &row->row, keys);
    json_number(json, "held_bytes", row->bytes);
    json_number(json, "retained_bytes", row->retained_bytes);
    put_chain(json, profile, holders);
    json_number(json, "root_count", row->holders->len);
    json_array(json, "holders");
    for (guint i = 0; i < MIN(row->holders->len, MOST_JSON_HOLDERS); i++)
        put_holder(json, profile, &holders[i]);
    json_end_array(json);
    json_end_object(json);
}

void view_holders(const struct holders *holders, const struct profile *profile,
                  const struct query *query) {
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = held_rows_find(holders, profile, keys, profile->metric, NULL);
    size_t shown = query_rows_shown(query, rows->len, USUAL_ROWS);
    if (query->show.json) {
        struct json *json = json_begin(profile);
        json_bool(json, "conservative", true);
        json_array(json, "rows");
        for (size_t i = 0; i < shown; i++)
            put_row(json, profile, keys, &g_array_index(rows, struct held_row, i));
        json_end_array(json);
        json_end(json);
        return;
    }
    summary_print(profile);
    for (size_t i = 0; i < shown; i++)
        print_row(profile, keys, &g_array_index(rows, struct held_row, i));
    if (rows->len)
        print(DIM, "%s", holders_caution);
    else
        print(PLAIN, "None of these allocations was %s at the snapshot.",
              profile->metric == METRIC_LOST ? "lost" : "live");
    if (shown < rows->len)
        print(DIM, " --limit 0 shows %s more row%s.", format_count(rows->len - shown).text,
              plural(rows->len - shown));
    newline();
}
