/* What each key does to the view. */
#include "live/figures.h"
#include "live/view.h"

enum { ESCAPE = 27, DELETE = 127, CONTROL = 0x1f, FAR = 1 << 24 };

/* Keys that are no characters are told from those by this bit. */
#define CODE(key) ((wint_t)(key) | 1U << 30)

static void pin(struct view *view, const GArray *items, int index) {
    view->is_pinned = index >= 0 && index < (int)items->len;
    if (view->is_pinned)
        view->pinned = bucket_id_of(g_array_index(items, struct item, index).row.leader);
}

void view_update(struct view *view) {
    g_clear_pointer(&view->items, g_array_unref);
    g_clear_pointer(&view->stacks, g_array_unref);
    view->items = items_list(view->watch, view->order, view->filter->str);
    int found = view->is_pinned ? items_find(view->items, view->pinned) : -1;
    view->item = found >= 0 ? found : MAX(MIN(view->item, (int)view->items->len - 1), 0);
    if (view->page == PAGE_STACK && found >= 0) {
        view->stacks =
            item_stacks(view->watch, &g_array_index(view->items, struct item, found), view->order);
        view->stack = items_find(view->stacks, view->pinned);
    }
}

static void list_from_top(struct view *view) {
    if (view->page != PAGE_STACK) {
        view->is_pinned = false;
        view->item = 0;
    }
    view_update(view);
}

static void choose_stack(struct view *view, int index) {
    view->stack = CLAMP(index, 0, (int)view->stacks->len - 1);
    view->frame = -1;
    pin(view, view->stacks, view->stack);
}

static void open_item(struct view *view) {
    if (!view->items->len)
        return;
    view->page = PAGE_STACK;
    pin(view, view->items, view->item);
    view_update(view);
    choose_stack(view, 0);
}

static void toggle_page(struct view *view, enum page page) {
    view->page = view->page == page ? PAGE_LIST : page;
    view->scroll = 0;
}

/* The pages keep `frame` and `scroll` within what they have. */
static void move_by(struct view *view, int lines) {
    if (view->page == PAGE_LIST) {
        view->item = MAX(MIN(view->item + lines, (int)view->items->len - 1), 0);
        pin(view, view->items, view->item ? view->item : -1);
    } else if (view->page == PAGE_STACK) {
        view->frame = CLAMP(view->frame + lines, 0, FAR);
    } else {
        view->scroll = CLAMP(view->scroll + (view->page == PAGE_OUTPUT ? -lines : lines), 0, FAR);
    }
}

static bool is_enter(wint_t key) { return key == '\n' || key == '\r' || key == CODE(KEY_ENTER); }

static void edit_filter(struct view *view, wint_t key) {
    GString *filter = view->filter;
    if (key == ESCAPE || key == ('u' & CONTROL))
        g_string_truncate(filter, 0);
    else if ((key == CODE(KEY_BACKSPACE) || key == DELETE || key == '\b') && filter->len)
        g_string_truncate(filter,
                          (gsize)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    else if (g_unichar_validate(key) && g_unichar_isprint(key))
        g_string_append_unichar(filter, key);
    if (key == ESCAPE || is_enter(key))
        view->prompt = PROMPT_NONE;
    list_from_top(view);
}

static void go_back(struct view *view) {
    if (view->page == PAGE_LIST) {
        g_string_truncate(view->filter, 0);
        list_from_top(view);
    }
    view->page = PAGE_LIST;
}

static void go_sideways(struct view *view, int step) {
    if (view->page == PAGE_STACK && view->stacks)
        choose_stack(view, view->stack + step);
    else if (view->page == PAGE_LIST && step > 0)
        open_item(view);
}

static void set_mark(struct view *view, bool is_set) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&view->failure, g_free);
    if (!watch_set_mark(view->watch, is_set, &error))
        view->failure = g_strdup(error->message);
    list_from_top(view);
}

static void take_command(struct view *view, wint_t key) {
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (key == (wint_t)figure_infos[figure].letter) {
            view->order = figure;
            list_from_top(view);
        }
    if (is_enter(key) && view->page == PAGE_LIST)
        open_item(view);
    switch (key) {
    case CODE(KEY_UP):
    case 'k':
        return move_by(view, -1);
    case CODE(KEY_DOWN):
    case 'j':
        return move_by(view, 1);
    case CODE(KEY_PPAGE):
        return move_by(view, -view->page_lines);
    case CODE(KEY_NPAGE):
        return move_by(view, view->page_lines);
    case CODE(KEY_HOME):
        return move_by(view, -FAR);
    case CODE(KEY_END):
        return move_by(view, FAR);
    case CODE(KEY_LEFT):
        return go_sideways(view, -1);
    case CODE(KEY_RIGHT):
        return go_sideways(view, 1);
    case ESCAPE:
        return go_back(view);
    case '/':
        view->page = PAGE_LIST;
        view->prompt = PROMPT_FILTER;
        return;
    case 'm':
    case 'u':
        return set_mark(view, key == 'm');
    case 'n':
        return toggle_page(view, PAGE_NOTES);
    case 'o':
        return toggle_page(view, view->options->output ? PAGE_OUTPUT : PAGE_LIST);
    case '?':
    case 'h':
        return toggle_page(view, PAGE_HELP);
    case 'l' & CONTROL:
        clearok(curscr, true);
        return;
    default:
        return;
    }
}

bool view_take_key(struct view *view, wint_t key, bool is_code, enum screen_ending *ending) {
    key = is_code ? CODE(key) : key;
    *ending = SCREEN_QUIT;
    if (key == CODE(KEY_RESIZE))
        return false;
    if (view->prompt == PROMPT_FILTER) {
        edit_filter(view, key);
    } else if (view->prompt == PROMPT_QUIT) {
        view->prompt = key == ESCAPE ? PROMPT_NONE : PROMPT_QUIT;
        *ending = key == 's' ? SCREEN_STOP_PROGRAM : SCREEN_QUIT;
        return key == 's' || key == 'l';
    } else if (key == 'q') {
        view->prompt = PROMPT_QUIT;
        return !view->options->owns_running_program || !view->options->owns_running_program();
    } else {
        take_command(view, key);
    }
    return false;
}
