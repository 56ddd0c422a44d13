#include "live/report.h"

#include "live/figures.h"
#include "live/items.h"
#include "views/json.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/text.h"

enum { USUAL_ROWS = 10 };

static void put_real(struct json *json, const char *key, bool is_known, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    json_literal(json, key,
                 is_known ? g_ascii_formatd(digits, sizeof digits, "%.15g", value) : NULL);
}

static void put_figures(struct json *json, const struct figures *figures) {
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        put_real(json, figure_infos[figure].key, figure_is_known(figures, figure),
                 figures->values[figure]);
}

static void report_json(const struct watch *watch, const GArray *items, size_t shown) {
    struct json *json = json_begin(watch->profile);
    json_bool(json, "running", !watch->has_ended);
    put_real(json, "elapsed_seconds", true, watch->seconds);
    put_real(json, "interval_seconds", true, watch->span);
    put_real(json, "resident_bytes", true, watch->resident);
    put_figures(json, &watch->totals);
    json_array(json, "rows");
    for (size_t i = 0; i < shown; i++) {
        const struct item *item = &g_array_index(items, struct item, i);
        json_object(json, NULL);
        put_figures(json, &item->figures);
        json_row_keys(json, watch->profile, &item->row, items_keys(watch));
        json_end_object(json);
    }
    json_end_array(json);
    json_end(json);
}

static void print_item(const struct watch *watch, const struct item *item) {
    enum { WHAT_WIDTH = 50 };
    unsigned keys = items_keys(watch);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        print(PLAIN, "%*s", FIGURE_WIDTH, figure_text(&item->figures, figure).text);
    g_autofree char *where = row_where(watch->profile, keys, &item->row);
    g_autofree char *what = row_what_within(watch->profile, keys, &item->row, WHAT_WIDTH);
    print(PLACE, "  %s", where);
    print(DIM, "%s%s", *what ? "  " : "", what);
    newline();
    if (keys & BY_STACK)
        text_print_stack(watch->profile, item->row.leader->path,
                         (size_t)FIGURE_COUNT * FIGURE_WIDTH);
}

static void report_text(const struct watch *watch, const GArray *items, size_t shown) {
    g_autofree char *state = figures_state(watch), *totals = figures_totals(watch);
    g_autofree char *span = figures_span(watch);
    print(BOLD, "%s", state);
    newline();
    print(PLAIN, "%s   (%s)", totals, span);
    newline();
    summary_print_caveats(watch->profile);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        print(DIM, "%*s", FIGURE_WIDTH, figure_infos[figure].title);
    print(DIM, "  where");
    newline();
    for (size_t i = 0; i < shown; i++)
        print_item(watch, &g_array_index(items, struct item, i));
    if (shown < items->len) {
        print(DIM, "and %s more (--limit 0)", format_count(items->len - shown).text);
        newline();
    }
    newline();
}

void watch_report(const struct watch *watch, enum figure order) {
    g_autoptr(GArray) items = items_list(watch, order, "");
    size_t shown = query_rows_shown(watch->query, items->len, USUAL_ROWS);
    (watch->query->show.json ? report_json : report_text)(watch, items, shown);
}
