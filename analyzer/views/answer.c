#include <stdio.h>

#include "analyses/packages.h"
#include "base/intern.h"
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

/* Returns how to look inside the package that made most of the allocations, or NULL. */
static const char *advice_for_package(const struct profile *profile, const struct query *query) {
    struct package_share share =
        query->show.own ? (struct package_share){0} : package_leading(profile);
    if (!share.name)
        return NULL;
    const char *how =
        g_str_has_suffix(share.file, ".jl")
            ? intern_printf("report(result; own = %s), or why(result; own = %s)", share.name,
                            share.name)
            : intern_printf("result.report(own=\"^%s$\"), or result.why(own=\"^%s$\")", share.name,
                            share.name);
    return intern_printf("%s is inside %s. To look there: %s",
                         format_share(share.allocations, profile->totals.allocations).text,
                         share.name, how);
}

static void print_remark(const char *label, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1),
                    *escaped = g_markup_escape_text(valid, -1);
    print(PLAIN, "<small>%s%s</small><br>", label, escaped);
}

static void print_table(const struct profile *profile, const struct query *query,
                        const char *advice) {
    enum { USUAL_ROWS = 20 };
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = rows_group(profile, keys, profile->metric);
    size_t shown = query_rows_shown(query, rows->len, USUAL_ROWS);
    struct counts rest = {0};
    print(PLAIN, "<table><tr><th>count</th><th>bytes</th><th>where</th><th>what</th></tr>");
    print_row(&profile->totals, "in all", "");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_autofree char *where = row_where(profile, keys, row),
                        *what = row_what(profile, keys, row);
        if (i < shown)
            print_row(&row->counts, where, what);
        else
            counts_add(&rest, &row->counts);
    }
    if (rest.allocations)
        print_row(&rest, keys == BY_LINE ? "on other lines" : "in other rows", "");
    if (profile->folded[PHASE_COMPILE].allocations)
        print_row(&profile->folded[PHASE_COMPILE], "the compiler", "not counted above");
    if (profile->folded[PHASE_STARTUP].allocations)
        print_row(&profile->folded[PHASE_STARTUP], "imports", "not counted above");
    print(PLAIN, "</table>");
    for (guint i = 0; i < profile->notes->len; i++)
        print_remark(note_is_gap(profile, profile->notes->pdata[i]) ? GAP_LABEL : "",
                     profile->notes->pdata[i]);
    if (advice)
        print_remark("", advice);
    newline();
}

void view_answer(const struct profile *profile, const struct query *query) {
    const struct counts *compiler = &profile->folded[PHASE_COMPILE];
    printf("%.0f %.0f %.0f %.0f\n", profile->totals.allocations, profile->totals.bytes,
           compiler->allocations, compiler->bytes);
    const char *advice = advice_for_package(profile, query);
    print_table(profile, query, advice);
    view_report_text(profile, query);
    if (advice) {
        print(PLAIN, "%s", advice);
        newline();
    }
}
