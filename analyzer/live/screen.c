#include "live/screen.h"

#include <poll.h>
#include <unistd.h>

#include "live/figures.h"
#include "live/view.h"

bool screen_is_possible(void) { return canvas_is_possible(); }

static void draw_heading(const struct view *view) {
    g_autofree char *state = figures_state(view->watch), *totals = figures_totals(view->watch);
    pen_print(&(struct pen){0}, view->watch->has_ended ? WARNING : BOLD, "%s", state);
    if (view->failure)
        pen_print(&(struct pen){1}, WARNING, "Not up to date: %s", view->failure);
    else
        pen_print(&(struct pen){1}, PLAIN, "%s", totals);
}

/* `keys` holds pairs of a key and what it does, and ends with NULL. */
static void draw_keys(struct pen *pen, const char *const *keys) {
    for (; *keys; keys += 2) {
        pen_print(pen, BOLD, "%s", keys[0]);
        pen_print(pen, DIM, " %s  ", keys[1]);
    }
}

static void draw_help_line(const struct view *view) {
    struct pen pen = {LINES - 1};
    if (view->prompt == PROMPT_FILTER) {
        pen_print(&pen, BOLD, "filter: %s▏  ", view->filter->str);
        draw_keys(&pen, (const char *[]){"Enter", "keep", "Esc", "clear", NULL});
    } else if (view->prompt == PROMPT_QUIT) {
        draw_keys(&pen, (const char *[]){"s", "stop the program and quit", "l",
                                         "leave it running and quit", "Esc", "stay", NULL});
    } else if (view->page == PAGE_LIST) {
        draw_keys(&pen, (const char *[]){"q", "quit", "?", "help", "l g a b", "sort", "/", "filter",
                                         "Enter", "stack", NULL});
        draw_keys(&pen,
                  (const char *[]){"m", "mark", view->watch->mark ? "u" : NULL, "unmark", NULL});
        draw_keys(&pen, (const char *[]){"n", "notes", view->options->output ? "o" : NULL, "output",
                                         NULL});
    } else if (view->page == PAGE_STACK) {
        draw_keys(&pen, (const char *[]){"Esc", "back", "↑ ↓", "frame", "← →", "other stacks", "?",
                                         "help", "q", "quit", NULL});
    } else {
        draw_keys(&pen, (const char *[]){"Esc", "back", "↑ ↓", "scroll", "q", "quit", NULL});
    }
}

static void draw(struct view *view) {
    enum { HEADING_LINES = 2, LEAST_LINES_WITH_HEADING = 6 };
    erase();
    int top = LINES >= LEAST_LINES_WITH_HEADING ? HEADING_LINES : 0;
    if (top)
        draw_heading(view);
    (view->page == PAGE_LIST    ? list_page_draw
     : view->page == PAGE_STACK ? stack_page_draw
                                : text_page_draw)(view, top, LINES - 1);
    draw_help_line(view);
    refresh();
}

static void update(struct view *view) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&view->failure, g_free);
    if (view->watch->has_ended)
        return;
    if (watch_refresh(view->watch, true, &error))
        view_update(view);
    else
        view->failure = g_strdup(error->message);
}

/* Takes keys until the time `due`, and draws after each burst of them. Returns true to quit. */
static bool take_keys(struct view *view, gint64 due, enum screen_ending *ending) {
    /* A signal that comes just before the wait is noticed after this long. */
    enum { LONGEST_WAIT_MS = 250 };
    do {
        struct pollfd input = {STDIN_FILENO, POLLIN};
        gint64 left_ms = (due - g_get_monotonic_time() + 999) / 1000;
        poll(&input, 1, (int)CLAMP(left_ms, 0, LONGEST_WAIT_MS));
        *ending = SCREEN_SIGNALLED;
        if (*view->options->signal || input.revents & (POLLHUP | POLLERR | POLLNVAL))
            return true;
        wint_t key;
        bool took_any = false;
        for (int kind; (kind = get_wch(&key)) != ERR; took_any = true)
            if (view_take_key(view, key, kind == KEY_CODE_YES, ending))
                return true;
        if (took_any)
            draw(view);
    } while (g_get_monotonic_time() < due);
    return false;
}

enum screen_ending screen_run(struct watch *watch, const struct screen_options *options) {
    struct view view = {watch, options, .order = options->order, .filter = g_string_new("")};
    view_update(&view);
    canvas_open();
    enum screen_ending ending;
    for (gint64 began = g_get_monotonic_time();;) {
        draw(&view);
        /* However slow a refresh is, the keys get as much time before the next. */
        gint64 due = MAX(began + (gint64)(options->interval * G_USEC_PER_SEC),
                         2 * g_get_monotonic_time() - began);
        if (take_keys(&view, watch->is_behind && !view.failure ? 0 : due, &ending))
            break;
        began = g_get_monotonic_time();
        update(&view);
    }
    canvas_close();
    g_clear_pointer(&view.stacks, g_array_unref);
    g_array_unref(view.items);
    g_string_free(view.filter, true);
    g_free(view.failure);
    return ending;
}
