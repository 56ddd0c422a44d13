/* The main page: the chart, the gaps, and the list of items. */
#include "live/chart.h"
#include "live/figures.h"
#include "live/view.h"
#include "profile/gaps.h"
#include "views/row.h"

/* A narrow screen has room only for the figure that orders the list. */
static bool shows_figure(const struct view *view, enum figure figure) {
    enum { LEAST_PLACE_WIDTH = 24 };
    return figure == view->order || COLS >= FIGURE_COUNT * FIGURE_WIDTH + LEAST_PLACE_WIDTH;
}

/* Returns the line after the last that it drew. */
static int draw_gaps(const struct profile *profile, int y, int most_lines) {
    int gaps = (int)profile->gaps->len, shown = MIN(gaps, most_lines);
    for (int i = 0; i < shown; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        g_autofree char *text = g_strconcat(GAP_LABEL, gap->text, NULL);
        g_autofree char *rest = i + 1 == shown && gaps > shown
                                    ? g_strdup_printf(" (n: %d more)", gaps - shown)
                                    : g_strdup((int)text_width(text) > COLS ? " (n)" : "");
        g_autofree char *start = text_first_words(text, (size_t)MAX(COLS - (int)strlen(rest), 1));
        pen_print(&(struct pen){y + i}, WARNING, "%s%s", start, rest);
    }
    return y + shown;
}

static void draw_titles(const struct view *view, int y) {
    struct pen pen = {y, .is_inverse = true};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const char *title = figure_infos[figure].title;
        if (shows_figure(view, figure))
            pen_print(&pen, figure == view->order ? BOLD : PLAIN, "%*s%s%s",
                      FIGURE_WIDTH - 1 - (int)strlen(title), "", figure == view->order ? "▼" : " ",
                      title);
    }
    g_autofree char *span = figures_span(view->watch);
    pen_print(&pen, PLAIN, "  where");
    if (view->filter->len)
        pen_print(&pen, BOLD, " (filter: %s)", view->filter->str);
    int start = COLS - (int)strlen(span) - 1;
    if (start > pen.x || view->watch->mark) {
        pen_pad(&pen, MAX(start, pen.x + 2));
        pen_print(&pen, view->watch->mark ? BOLD : PLAIN, "%s", span);
    }
    pen_pad(&pen, COLS);
}

static void draw_item(const struct view *view, int index, int y) {
    enum { LEAST_WHAT_WIDTH = 12 };
    const struct item *item = &g_array_index(view->items, struct item, index);
    const struct profile *profile = view->watch->profile;
    unsigned keys = items_keys(view->watch);
    struct pen pen = {y, .is_inverse = index == view->item};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (shows_figure(view, figure))
            pen_print(&pen,
                      figure == view->order          ? BOLD
                      : item->figures.values[figure] ? PLAIN
                                                     : DIM,
                      "%*s", FIGURE_WIDTH, figure_text(&item->figures, figure).text);
    g_autofree char *whole = row_where(profile, keys, &item->row);
    g_autofree char *where = text_abbreviate(whole, (size_t)MAX(COLS - pen.x - 2, 8));
    pen_print(&pen, PLACE, "  %s", where);
    int room = COLS - pen.x - 2;
    if (room >= LEAST_WHAT_WIDTH) {
        g_autofree char *what = row_what_within(profile, keys, &item->row, (size_t)room);
        pen_print(&pen, DIM, "  %s", what);
    }
    pen_pad(&pen, COLS);
}

void list_page_draw(struct view *view, int top, int bottom) {
    enum { LEAST_FOR_CHART = 11, TALLEST_CHART = 10, LEAST_FOR_TWO_GAPS = 18, LEAST_FOR_GAP = 3 };
    int room = bottom - top, y = top;
    if (room >= LEAST_FOR_CHART) {
        int height = MIN(room / 3, TALLEST_CHART);
        chart_draw(view->watch, y, height);
        y += height;
    }
    if (view->watch->has_lost_mark && room > 1)
        pen_print(&(struct pen){y++}, WARNING,
                  "The mark is gone, since the replay had to start again. m sets a new one.");
    y = draw_gaps(view->watch->profile, y, (room >= LEAST_FOR_GAP) + (room >= LEAST_FOR_TWO_GAPS));
    if (bottom - y > 1)
        draw_titles(view, y++);
    int lines = bottom - y, count = (int)view->items->len;
    view->page_lines = MAX(lines, 1);
    view->first_item = MIN(view->first_item, MAX(count - lines, 0));
    view->first_item = MIN(MAX(view->first_item, view->item - lines + 1), view->item);
    for (int i = 0; i < lines && view->first_item + i < count; i++)
        draw_item(view, view->first_item + i, y + i);
    if (!count && lines > 0)
        pen_print(&(struct pen){y}, DIM, "%s",
                  view->filter->len   ? "Nothing matches the filter. Esc clears it."
                  : view->watch->mark ? "Nothing has been allocated since the mark."
                                      : "Nothing is live, or being allocated.");
}
