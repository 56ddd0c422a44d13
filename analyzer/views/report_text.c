#include "views/advice.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

/* With the summary above them and the hint below, these fill 24 lines. */
enum { USUAL_ROWS = 12, LEADERS_BY_COUNT = 7, USUAL_STACKS = 3 };

struct table {
    const struct profile *profile;
    unsigned keys;
    struct columns columns;
    size_t where_width, what_width;
};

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

static void print_stack(const struct table *table, uint32_t path) {
    const GArray *paths = table->profile->paths;
    for (uint32_t at = path; at; at = path_at(paths, at)->parent) {
        const struct frame *frame = path_at(paths, at)->frame;
        g_autofree char *text = text_frame(frame);
        columns_print(&table->columns, NULL);
        print(path_at(paths, at)->own == at ? PLAIN : DIM, "  %s%s", text,
              frame->inlined ? " (inlined)" : "");
        newline();
    }
}

static void print_row(const struct table *table, const struct row *row) {
    g_autofree char *whole_where = row_where(table->profile, table->keys, row);
    bool fits_terminal = terminal_is_output();
    g_autofree char *where =
        text_abbreviate(whole_where, fits_terminal ? table->where_width : G_MAXINT);
    g_autofree char *what = row_what_within(table->profile, table->keys, row,
                                            fits_terminal ? table->what_width : G_MAXINT);
    columns_print(&table->columns, &row->counts);
    print_total(table, PLAIN, format_time((double)row->inclusive_ns).text,
                format_share((double)row->inclusive_ns, (double)table->columns.whole_ns).text);
    print(PLACE, "%s", where);
    if (*what)
        print(DIM, "%*s%s",
              (int)(table->where_width - MIN(text_width(where), table->where_width) + 2), "", what);
    newline();
    if (table->keys & BY_STACK)
        print_stack(table, row->leader->path);
}

static void fit_widths(struct table *table, const struct row *rows, size_t count) {
    size_t room = terminal_width() - MIN(columns_width(&table->columns) + total_width(table) + 2,
                                         terminal_width() / 2);
    size_t what_width = 0;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *where = row_where(table->profile, table->keys, &rows[i]),
                        *what = row_what(table->profile, table->keys, &rows[i]);
        table->where_width = MAX(table->where_width, text_width(where));
        what_width = MAX(what_width, text_width(what));
    }
    table->where_width =
        MAX(MIN(table->where_width, room - MIN(what_width, room / 3)), strlen("where"));
    table->what_width = what_width ? room - table->where_width : 0;
}

/* Moves the greatest rows by bytes up behind the first `by_count` rows, unless they are among
 * those. Returns how many it moved. */
static size_t promote_by_bytes(GArray *rows, size_t by_count, size_t most) {
    g_autoptr(GArray) all = g_array_copy(rows);
    rows_sort(all, METRIC_BYTES);
    size_t promoted = 0;
    for (size_t i = 0; i < MIN(most, all->len); i++) {
        struct row leader = g_array_index(all, struct row, i);
        for (size_t at = by_count + promoted; at < rows->len; at++) {
            if (g_array_index(rows, struct row, at).leader == leader.leader) {
                g_array_insert_val(g_array_remove_index(rows, at), by_count + promoted++, leader);
                break;
            }
        }
    }
    return promoted;
}

static void print_rest(const struct table *table, const struct row *rows, size_t count) {
    struct counts rest = {0};
    for (size_t i = 0; i < count; i++)
        counts_add(&rest, &rows[i].counts);
    columns_print(&table->columns, &rest);
    print_total(table, PLAIN, "", "");
    print(DIM, "in %s more row%s (--limit 0 shows all)", format_count(count).text, plural(count));
    newline();
}

/* Whether the charged function allocates in a call that was not inlined. */
static bool is_out_of_sight(const GArray *paths, const struct bucket *bucket) {
    for (uint32_t at = bucket->path; at > path_charged(paths, bucket->path);
         at = path_at(paths, at)->parent)
        if (!path_at(paths, at)->frame->inlined &&
            !(path_at(paths, at)->frame->traits & FRAME_RUNTIME))
            return true;
    return false;
}

static void print_hint(const struct table *table, const struct row *first) {
    const struct frame *frame = row_frame(table->profile, first);
    g_autofree char *trace = text_for_shell(first->leader->process->trace);
    newline();
    if (frame && frame->name && (frame->line || frame->traits & FRAME_KERNEL) &&
        !(frame->traits & FRAME_LIBRARY)) {
        bool is_script = frame->traits & FRAME_SCRIPT && frame->name[0] == '<' && frame->file;
        g_autofree char *file = is_script ? g_path_get_basename(frame->file) : NULL;
        g_autofree char *function = text_for_shell(file ? file : frame->name);
        bool has_ir = table->profile->ir_texts->len && g_strcmp0(frame->module, JIT_MODULE) == 0;
        const char *command = is_script                                               ? "source"
                              : has_ir && frame->traits & FRAME_KERNEL                ? "ir"
                              : is_out_of_sight(table->profile->paths, first->leader) ? "hidden"
                              : has_ir                                                ? "ir"
                                                                                      : "source";
        print(PLAIN, "Next: alloctrace %s %s %s",
              table->profile->has_cpu_samples ? "source" : command, trace, function);
    } else {
        print(PLAIN, "Next: alloctrace tree %s --bottom-up", trace);
    }
    print(PLAIN, "%s",
          table->profile->has_cpu_samples && !table->profile->only_cpu_samples ? " --metric cpu"
                                                                               : "");
    newline();
}

static void print_table(const struct profile *profile, const struct query *query, bool has_hint) {
    struct table table = {profile, query->show.keys ? query->show.keys : BY_LINE,
                          columns_for(profile, profile->metric)};
    table.columns.rounding = profile->totals.rounding_bytes > 0;
    g_autoptr(GArray) rows = rows_group(profile, table.keys, profile->metric);
    if (rows->len == 0 && (profile->is_blind || query->show.is_inline))
        return;
    if (rows->len == 0) {
        print(PLAIN, "%s",
              profile->totals.allocations ||
                      (profile->metric == METRIC_CPU && !profile->has_cpu_samples)
                  ? advice_for_empty_metric(profile, query)
              : profile->has_cpu_samples ? "No CPU samples to show."
                                         : "No allocations to show.");
        newline();
        return;
    }
    size_t limit = query->show.limit > 0    ? (size_t)query->show.limit
                   : query->show.limit == 0 ? rows->len
                   : table.keys & BY_STACK  ? USUAL_STACKS
                                            : USUAL_ROWS;
    size_t shown = MIN(limit, rows->len), by_count = shown;
    if (!query->show.has_metric && profile->metric != METRIC_CPU && limit < rows->len) {
        by_count = (limit * LEADERS_BY_COUNT + USUAL_ROWS - 1) / USUAL_ROWS;
        shown = by_count + promote_by_bytes(rows, by_count, limit - by_count);
        if (shown == by_count)
            shown = by_count = limit;
    }
    const struct row *all = (const void *)rows->data;
    fit_widths(&table, all, shown);
    columns_print_titles(&table.columns);
    print_total(&table, DIM, "total", "share");
    print(DIM, "%-*s%s", table.what_width ? (int)table.where_width + 2 : 0, "where",
          table.what_width ? "what" : "");
    newline();
    for (size_t i = 0; i < shown; i++) {
        if (i == by_count) {
            print(DIM, "  and by bytes:");
            newline();
        }
        print_row(&table, &all[i]);
    }
    if (shown < rows->len)
        print_rest(&table, all + shown, rows->len - shown);
    if (has_hint)
        print_hint(&table, &all[0]);
}

void report_print_rows(const struct profile *profile, const struct query *query) {
    print_table(profile, query, false);
}

void view_report_text(const struct profile *profile, const struct query *query) {
    (query->show.is_inline ? summary_print_inline : summary_print)(profile);
    print_table(profile, query, !query->show.is_inline);
}
