#include "live/canvas.h"

#include <term.h>
#include <unistd.h>
#include <wchar.h>

#undef lines /* <term.h> has a macro for each of a terminal's properties */

static SCREEN *screen;
static bool is_coloured;

/* Returns the system's description of the terminal, as a value for TERMINFO; or NULL. */
static char *read_description(const char *type) {
    const char *own = g_getenv("TERMINFO"), *more = g_getenv("TERMINFO_DIRS");
    g_autofree char *list =
        g_strdup_printf("%s:%s/.terminfo:%s:/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
                        own ? own : "", g_get_home_dir(), more ? more : "");
    g_auto(GStrv) folders = g_strsplit(list, ":", -1);
    for (char **folder = folders; *folder && *type && !strchr(type, '/'); folder++) {
        g_autofree char *path = g_strdup_printf("%s/%c/%s", *folder, *type, type), *bytes = NULL;
        size_t size;
        if (!**folder || !g_file_get_contents(path, &bytes, &size, NULL))
            continue;
        GString *value = g_string_new("hex:");
        for (size_t i = 0; i < size; i++)
            g_string_append_printf(value, "%02X", (uint8_t)bytes[i]);
        return g_string_free(value, false);
    }
    return NULL;
}

/* The wheel's ncurses knows neither where the system keeps its descriptions, nor how those folders
 * are laid out. It is therefore handed the description itself, in a variable that is then restored,
 * so that no program inherits it. Returns the earlier value. */
static char *offer_description(void) {
    char *before = g_strdup(g_getenv("TERMINFO"));
    g_autofree char *description = read_description(g_getenv("TERM") ? g_getenv("TERM") : "");
    if (description)
        g_setenv("TERMINFO", description, true);
    return before;
}

static void withdraw_description(const char *before) {
    if (before)
        g_setenv("TERMINFO", before, true);
    else
        g_unsetenv("TERMINFO");
}

bool canvas_is_possible(void) {
    if (!terminal_is_output() || !isatty(STDIN_FILENO))
        return false;
    g_autofree char *before = offer_description();
    int result;
    bool can_draw = setupterm(NULL, STDOUT_FILENO, &result) == OK && tigetstr("cup");
    del_curterm(set_curterm(NULL));
    withdraw_description(before);
    if (!can_draw)
        terminal_complain("cannot draw on a terminal of the type '%s', so reports are printed "
                          "instead. Set TERM to a type that this machine knows, such as xterm.",
                          g_getenv("TERM") ? g_getenv("TERM") : "");
    return can_draw;
}

void canvas_open(void) {
    enum { ESCAPE_DELAY_MS = 50 };
    g_autofree char *before = offer_description();
    /* ncurses would keep to these sizes, and ignore the window's. */
    g_unsetenv("LINES");
    g_unsetenv("COLUMNS");
    screen = newterm(NULL, stdout, stdin);
    withdraw_description(before);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    const char *refusal = g_getenv("NO_COLOR");
    is_coloured =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (is_coloured) {
        init_pair(PLACE, COLOR_CYAN, -1);
        init_pair(WARNING, COLOR_YELLOW, -1);
    }
}

void canvas_close(void) {
    endwin();
    g_clear_pointer(&screen, delscreen);
}

static attr_t attributes_of(const struct pen *pen, enum style style) {
    if (pen->is_inverse)
        return A_REVERSE | (style == BOLD ? A_BOLD : A_NORMAL);
    if (style == PLACE || style == WARNING)
        return is_coloured ? COLOR_PAIR(style) : A_NORMAL;
    return style == BOLD ? A_BOLD : style == DIM ? A_DIM : A_NORMAL;
}

/* Takes one character off the text. What a terminal might obey, or cannot show, is replaced. */
static wchar_t take_letter(const char **text) {
    gunichar letter = g_utf8_get_char_validated(*text, -1);
    bool is_valid = letter < (gunichar)-2;
    *text = is_valid ? g_utf8_next_char(*text) : *text + 1;
    if (letter == '\t' ||
        (is_valid && !g_unichar_iscntrl(letter) && g_unichar_type(letter) != G_UNICODE_FORMAT &&
         wcwidth((wchar_t)letter) >= 0))
        return (wchar_t)letter;
    return wcwidth(L'\uFFFD') == 1 ? L'\uFFFD' : L'?';
}

void pen_print(struct pen *pen, enum style style, const char *format, ...) {
    enum { TAB_WIDTH = 4 };
    if (pen->y < 0 || pen->y >= LINES || pen->x >= COLS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    attrset(attributes_of(pen, style));
    move(pen->y, pen->x);
    for (const char *at = text; *at && pen->x < COLS;) {
        wchar_t letter = take_letter(&at);
        int width = letter == L'\t' ? TAB_WIDTH : wcwidth(letter);
        if (letter == L'\t')
            addnstr("    ", MIN(width, COLS - pen->x));
        else if (pen->x + width <= COLS)
            addnwstr(&letter, 1);
        pen->x += width;
    }
}

void pen_pad(struct pen *pen, int x) {
    if (x > pen->x)
        pen_print(pen, PLAIN, "%*s", x - pen->x, "");
}

void canvas_wrap(GPtrArray *lines, const char *text, int width) {
    do {
        const char *end = text, *space = NULL;
        for (int used = 0; *end;) {
            const char *next = end;
            wchar_t letter = take_letter(&next);
            space = letter == L' ' && end > text ? end : space;
            used += MAX(wcwidth(letter), 0);
            if (used > width && end > text)
                break;
            end = next;
        }
        end = *end && space ? space : end;
        g_ptr_array_add(lines, g_strndup(text, (gsize)(end - text)));
        text = end + (*end == ' ');
    } while (*text);
}
