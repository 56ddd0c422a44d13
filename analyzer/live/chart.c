#include "live/chart.h"

#include <math.h>

#include "live/canvas.h"
#include "live/figures.h"

enum { LABEL_WIDTH = 10, EIGHTHS = 8 };

/* Gives each column the greatest levels in its span of time, or else the latest ones before it. */
static struct level *spread(const GArray *levels, double from, double to, int width) {
    struct level *columns = g_new0(struct level, width), latest = {0};
    guint next = 0;
    for (int x = 0; x < width; x++) {
        double end = x + 1 == width ? INFINITY : from + (to - from) * (x + 1) / width;
        guint first = next;
        for (; next < levels->len && g_array_index(levels, struct level, next).seconds <= end;
             next++) {
            latest = g_array_index(levels, struct level, next);
            columns[x].live = MAX(columns[x].live, latest.live);
            columns[x].resident = MAX(columns[x].resident, latest.resident);
        }
        if (next == first)
            columns[x] = latest;
    }
    return columns;
}

/* The levels are in lines, counted from the bottom of this one. */
static void draw_cell(struct pen *pen, double live, double resident) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int filled = (int)CLAMP(round(live * EIGHTHS), 0, EIGHTHS);
    if (filled == EIGHTHS && resident > 0 && resident < 1 && resident < live - 1)
        pen_print(pen, PLACE, "▒"); /* blocks that were never touched are live, but not resident */
    else if (filled)
        pen_print(pen, PLACE, "%s", bars[filled]);
    else
        pen_print(pen, DIM, "%s", resident >= 0.5 ? "░" : " ");
}

static void draw_axis(const struct watch *watch, int y, double from, int width) {
    struct pen pen = {y, LABEL_WIDTH + 1};
    pen_print(&pen, DIM, "%s   ", figure_duration(from).text);
    pen_print(&pen, PLACE, "█");
    pen_print(&pen, DIM, " live  ░ resident");
    struct formatted now = figure_duration(watch->seconds);
    pen.x = MAX(pen.x + 2, LABEL_WIDTH + 1 + width - (int)strlen(now.text));
    pen_print(&pen, DIM, "%s", now.text);
}

void chart_draw(const struct watch *watch, int top, int height) {
    int width = COLS - LABEL_WIDTH - 1, lines = height - 1;
    if (width < 1 || lines < 1 || !watch->levels->len)
        return;
    double from = g_array_index(watch->levels, struct level, 0).seconds, most = 1;
    g_autofree struct level *columns = spread(watch->levels, from, watch->seconds, width);
    for (int x = 0; x < width; x++)
        most = MAX(most, MAX(columns[x].live, columns[x].resident));
    int mark = watch->mark && watch->seconds > from
                   ? (int)((watch->mark->seconds - from) / (watch->seconds - from) * (width - 1))
                   : -1;
    for (int line = 0; line < lines; line++) {
        struct pen pen = {top + line};
        int below = lines - 1 - line;
        pen_print(&pen, DIM, "%*s │", LABEL_WIDTH - 1,
                  line == 0    ? format_size(round(most)).text
                  : below == 0 ? "0"
                               : "");
        for (int x = 0; x < width; x++)
            if (x == mark)
                pen_print(&pen, WARNING, "┊");
            else
                draw_cell(&pen, columns[x].live / most * lines - below,
                          columns[x].resident / most * lines - below);
    }
    draw_axis(watch, top + lines, from, width);
}
