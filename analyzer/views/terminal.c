#include "views/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool is_terminal(FILE *stream) {
    static int answers[2] = {-1, -1};
    int *answer = &answers[stream == stderr];
    if (*answer < 0)
        *answer = isatty(fileno(stream)) && g_strcmp0(getenv("TERM"), "dumb") != 0;
    return *answer;
}

static void put_safely(FILE *stream, const char *text) {
    for (;;) {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~')
            plain++;
        (void)fwrite_unlocked(text, 1, plain, stream);
        text += plain;
        if (!*text)
            return;
        gunichar letter = g_utf8_get_char_validated(text, -1);
        bool valid = letter < (gunichar)-2;
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (valid && !g_unichar_iscntrl(letter) && g_unichar_type(letter) != G_UNICODE_FORMAT)
            (void)fwrite(text, 1, (size_t)(next - text), stream);
        else
            (void)fputs(letter == '\t' ? "    " : "\uFFFD", stream);
        text = next;
    }
}

void terminal_print(FILE *stream, enum style style, const char *format, ...) {
    static const char *const codes[] = {
        [BOLD] = "1", [DIM] = "2", [PLACE] = "36", [WARNING] = "33"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *refusal = is_terminal(stream) ? getenv("NO_COLOR") : "yes";
    bool coloured = style != PLAIN && !(refusal && *refusal);
    if (coloured)
        (void)fprintf(stream, "\033[%sm", codes[style]);
    put_safely(stream, text);
    if (coloured)
        (void)fputs("\033[0m", stream);
}

void terminal_complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_print(stderr, PLAIN, "alloctrace: %s", text);
    (void)fputc('\n', stderr);
}

bool terminal_is_output(void) { return is_terminal(stdout); }

size_t terminal_width(void) {
    enum { NARROWEST = 60, UNKNOWN = 140 };
    struct winsize size;
    if (!is_terminal(stdout) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col)
        return UNKNOWN;
    return MAX(size.ws_col, NARROWEST);
}

void terminal_progress(const char *activity, double fraction) {
    enum { PATIENCE_US = 500000, REDRAW_US = 100000, BAR = 30 };
    static gint64 due;
    static bool drawn;
    if (!is_terminal(stderr))
        return;
    gint64 now = g_get_monotonic_time();
    if (!activity) {
        (void)fputs(drawn ? "\r\033[K" : "", stderr);
        drawn = false;
        due = 0;
    } else if (!due) {
        due = now + PATIENCE_US;
    } else if (now >= due) {
        g_autofree char *filled = g_strnfill((gsize)(fraction * BAR), '#');
        (void)fprintf(stderr, "\r[%-*s] %3.0f%% %s\033[K", BAR, filled, 100 * fraction, activity);
        drawn = true;
        due = now + REDRAW_US;
    }
}

void terminal_progress_of_writing(size_t done, size_t all) {
    enum { ITEMS_PER_UPDATE = 64 };
    if ((done % ITEMS_PER_UPDATE == 0 || done == all) && !isatty(STDOUT_FILENO))
        terminal_progress(done < all ? "writing" : NULL, (double)done / (double)MAX(all, 1));
}
