#include <stdio.h>

#include "base/numbers.h"
#include "profile/gaps.h"
#include "views/row.h"
#include "views/terminal.h"
#include "views/views.h"

static void print_cell(const char *side, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1),
                    *escaped = g_markup_escape_text(valid, -1);
    print(PLAIN, "<td style=\"text-align: %s\">%s</td>", side, escaped);
}

static void print_row(const struct counts *counts, const char *where, const char *what) {
    print(PLAIN, "<tr>");
    print_cell("right", format_amount(counts->allocations).text);
    print_cell("right", format_size(counts->bytes).text);
    print_cell("left", where);
    print_cell("left", what);
    print(PLAIN, "</tr>");
}

static void print_table(const struct profile *profile) {
    enum { MOST_ROWS = 20 };
    g_autoptr(GArray) rows = rows_group(profile, BY_LINE, METRIC_ALLOCATIONS);
    struct counts rest = {0};
    print(PLAIN, "<table><tr><th>count</th><th>bytes</th><th>where</th><th>what</th></tr>");
    print_row(&profile->totals, "in all", "");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_autofree char *where = row_where(profile, BY_LINE, row),
                        *what = row_what(profile, BY_LINE, row);
        if (i < MOST_ROWS)
            print_row(&row->counts, where, what);
        else
            counts_add(&rest, &row->counts);
    }
    if (rest.allocations)
        print_row(&rest, "on other lines", "");
    if (profile->folded[PHASE_COMPILE].allocations)
        print_row(&profile->folded[PHASE_COMPILE], "the compiler", "not counted above");
    if (profile->folded[PHASE_STARTUP].allocations)
        print_row(&profile->folded[PHASE_STARTUP], "imports", "not counted above");
    print(PLAIN, "</table>");
    for (guint i = 0; i < profile->notes->len; i++) {
        g_autofree char *valid = g_utf8_make_valid(profile->notes->pdata[i], -1),
                        *note = g_markup_escape_text(valid, -1);
        print(PLAIN, "<small>%s%s</small><br>",
              note_is_gap(profile, profile->notes->pdata[i]) ? GAP_LABEL : "", note);
    }
    newline();
}

void view_answer(const struct profile *profile, const struct query *query) {
    const struct counts *compiler = &profile->folded[PHASE_COMPILE];
    printf("%.0f %.0f %.0f %.0f\n", profile->totals.allocations, profile->totals.bytes,
           compiler->allocations, compiler->bytes);
    print_table(profile);
    view_report_text(profile, query);
}
