#include "views/table.h"

#include "views/row.h"
#include "views/text.h"

/* Returns the width of the column of inclusive CPU time, or 0 if the table has no such column. */
static size_t total_width(const struct table *table) {
    bool has_total = table->columns.metric == METRIC_CPU && table->keys & (BY_LINE | BY_FUNCTION) &&
                     !(table->keys & BY_STACK);
    return has_total ? columns_width(&table->columns) - 2 : 0;
}

static void print_total(const struct table *table, enum style style, const char *time,
                        const char *share) {
    if (total_width(table))
        print(style, "%*s  %6s  ", (int)total_width(table) - 10, time, share);
}

void table_print_row(const struct table *table, const struct row *row) {
    g_autofree char *whole_where = row_where(table->profile, table->keys, row);
    bool fits_terminal = terminal_is_output();
    g_autofree char *where =
        text_abbreviate(whole_where, fits_terminal ? table->where_width : G_MAXINT);
    const char *whole_what = g_hash_table_lookup(table->whats, row->members);
    g_autofree char *what =
        fits_terminal && text_width(whole_what) > table->what_width
            ? row_what_briefly(table->profile, table->keys, row, table->what_width)
            : g_strdup(whole_what);
    columns_print(&table->columns, &row->counts);
    print_total(table, PLAIN, format_time((double)row->inclusive_ns).text,
                format_share((double)row->inclusive_ns, (double)table->columns.whole_ns).text);
    print(PLACE, "%s", where);
    if (*what)
        print(DIM, "%*s%s",
              (int)(table->where_width - MIN(text_width(where), table->where_width) + 2), "", what);
    newline();
    if (table->keys & BY_STACK)
        text_print_stack(table->profile, row->leader->path, columns_width(&table->columns));
}

void table_fit(struct table *table, const struct row *rows, size_t count) {
    size_t room = terminal_width() - MIN(columns_width(&table->columns) + total_width(table) + 2,
                                         terminal_width() / 2);
    size_t what_width = 0;
    table->whats = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *where = row_where(table->profile, table->keys, &rows[i]);
        char *what = row_what(table->profile, table->keys, &rows[i]);
        table->where_width = MAX(table->where_width, text_width(where));
        what_width = MAX(what_width, text_width(what));
        g_hash_table_insert(table->whats, (gpointer)rows[i].members, what);
    }
    table->where_width =
        MAX(MIN(table->where_width, room - MIN(what_width, room / 3)), strlen("where"));
    table->what_width = what_width ? room - table->where_width : 0;
}

void table_deinit(struct table *table) { g_clear_pointer(&table->whats, g_hash_table_unref); }

void table_print_titles(const struct table *table) {
    columns_print_titles(&table->columns);
    print_total(table, DIM, "total", "share");
    print(DIM, "%-*s%s", table->what_width ? (int)table->where_width + 2 : 0, "where",
          table->what_width ? "what" : "");
    newline();
}

void table_print_rest(const struct table *table, const struct row *rows, size_t count) {
    struct counts rest = {0};
    for (size_t i = 0; i < count; i++)
        counts_add(&rest, &rows[i].counts);
    columns_print(&table->columns, &rest);
    print_total(table, PLAIN, "", "");
    print(DIM, "in %s more row%s (--limit 0 shows all)", format_count(count).text, plural(count));
    newline();
}
