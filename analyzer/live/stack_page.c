/* The page of one item: one of its stacks, and the source around the chosen frame. */
#include "live/figures.h"
#include "live/view.h"
#include "profile/source_text.h"
#include "views/row.h"
#include "views/text.h"

/* Returns the paths that end in each shown frame of the stack, from the inside out. */
static GArray *steps_of(const struct profile *profile, uint32_t path) {
    GArray *steps = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t at = path; at; at = path_at(profile->paths, at)->parent)
        if (!(path_at(profile->paths, at)->frame->traits & profile->unshown))
            g_array_append_val(steps, at);
    return steps;
}

static void draw_bar(int y, const char *text) {
    struct pen pen = {y, .is_inverse = true};
    pen_print(&pen, PLAIN, "%s", text);
    pen_pad(&pen, COLS);
}

static void draw_source(const struct watch *watch, const struct frame *frame, int top, int bottom) {
    if (!frame->file || !frame->line) {
        draw_bar(top, frame->module ? frame->module : "");
        pen_print(&(struct pen){top + 1}, DIM,
                  "This frame has no source line. Build it with -g, or add --debug-dir.");
        return;
    }
    struct source source = source_read(watch->profile, watch->query, frame->file, frame->version);
    g_autofree char *text = source.text;
    g_autofree char *title =
        g_strdup_printf("%s%s:%u", source.has_changed ? "(changed since the program began) " : "",
                        frame->label ? frame->label : frame->file, frame->line);
    draw_bar(top++, title);
    if (!text)
        return pen_print(&(struct pen){top}, DIM,
                         "The file cannot be read. If it has moved, add --source-map OLD=NEW.");
    int64_t first = MAX((int64_t)frame->line - (bottom - top) / 2, 1);
    char *rest = text;
    for (int64_t number = 1; rest && *rest && number < first + bottom - top; number++) {
        char *line = strsep(&rest, "\n");
        if (number < first)
            continue;
        struct pen pen = {top + (int)(number - first)};
        pen_print(&pen, number == frame->line ? WARNING : DIM, "%s%5" G_GINT64_FORMAT "  ",
                  number == frame->line ? "▶" : " ", number);
        pen_print(&pen, number == frame->line ? BOLD : PLAIN, "%s", g_strchomp(line));
    }
}

static void draw_frames(const struct view *view, const GArray *steps, int top, int lines) {
    int first = CLAMP(view->frame - lines / 2, 0, (int)steps->len - lines);
    for (int i = first; i < first + lines; i++) {
        uint32_t at = g_array_index(steps, uint32_t, i);
        const struct path *path = path_at(view->watch->profile->paths, at);
        g_autofree char *text = text_frame(path->frame);
        pen_print(&(struct pen){top + i - first},
                  i == view->frame  ? BOLD
                  : path->own == at ? PLACE
                                    : DIM,
                  "%s %2d  %s%s", i == view->frame ? "▶" : " ", i, text,
                  path->frame->inlined ? " (inlined)" : "");
    }
}

static void draw_summary(const struct view *view, const struct item *stack, int top) {
    const struct figures *figures = &stack->figures;
    g_autofree char *title = g_strdup_printf(
        "stack %d of %u   live %s   growth %s/s   %s allocs/s   %s/s", view->stack + 1,
        view->stacks->len, figure_text(figures, FIGURE_LIVE).text,
        figure_text(figures, FIGURE_GROWTH).text, figure_text(figures, FIGURE_ALLOCATIONS).text,
        figure_text(figures, FIGURE_BYTES).text);
    draw_bar(top, title);
    g_autofree char *what =
        row_what_within(view->watch->profile, BY_STACK, &stack->row, (size_t)COLS);
    pen_print(&(struct pen){top + 1}, PLAIN, "%s", what);
}

void stack_page_draw(struct view *view, int top, int bottom) {
    enum { SUMMARY_LINES = 2, LEAST_FOR_SOURCE = 6 };
    if (!view->stacks)
        return pen_print(&(struct pen){top}, DIM, "This stack holds and allocates nothing now.");
    const struct profile *profile = view->watch->profile;
    const struct item *stack = &g_array_index(view->stacks, struct item, view->stack);
    if (bottom - top > SUMMARY_LINES) {
        draw_summary(view, stack, top);
        top += SUMMARY_LINES;
    }
    g_autoptr(GArray) steps = steps_of(profile, stack->row.leader->path);
    int count = (int)steps->len, room = bottom - top;
    if (!count)
        return;
    uint32_t charged = path_charged(profile->paths, stack->row.leader->path);
    for (int i = 0; view->frame < 0 && i < count; i++)
        view->frame = g_array_index(steps, uint32_t, i) <= charged ? i : -1;
    view->frame = CLAMP(view->frame, 0, count - 1);
    int lines = MIN(count, room >= LEAST_FOR_SOURCE ? room / 2 : room);
    view->page_lines = MAX(lines, 1);
    draw_frames(view, steps, top, lines);
    if (room >= LEAST_FOR_SOURCE)
        draw_source(view->watch,
                    path_at(profile->paths, g_array_index(steps, uint32_t, view->frame))->frame,
                    top + lines, bottom);
}
