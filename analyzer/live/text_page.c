/* The pages that are only text: the help, the gaps and notes, and the program's output. */
#include <fcntl.h>
#include <unistd.h>

#include "live/view.h"
#include "profile/gaps.h"

static const char help[] =
    "l g a b    Sort by live bytes, growth, allocations or bytes per second\n"
    "/          Show only the stacks with this text in a function, file or type\n"
    "↑ ↓ j k    Choose a row; Page Up, Page Down, Home and End work too\n"
    "Enter      Open the row's stacks and their source\n"
    "m u        Set the mark, to show only what came since; remove it\n"
    "n          Show all gaps and notes\n"
    "o          Show the output of a program that top started\n"
    "Esc        Go back, or clear the filter\n"
    "q          Quit; asks first about a program that top started\n"
    "Ctrl-C     Quit, and interrupt a program that top started\n"
    "Ctrl-Z     Suspend top, and not the program\n"
    "\n"
    "live       Bytes that were allocated and are not yet freed\n"
    "growth/s   The change in those, per second\n"
    "resident   The program's anonymous pages in memory";

static void add_lines(GPtrArray *lines, const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, "\n", -1);
    for (char **part = parts; *part; part++)
        if (**part || part[1])
            canvas_wrap(lines, g_strchomp(*part), COLS);
}

static void add_notes(GPtrArray *lines, const struct profile *profile) {
    for (guint i = 0; i < profile->notes->len; i++) {
        const char *note = profile->notes->pdata[i];
        g_autofree char *text =
            g_strconcat(note_is_gap(profile, note) ? GAP_LABEL : "", note, NULL);
        canvas_wrap(lines, text, COLS);
        canvas_wrap(lines, "", COLS);
    }
}

static void add_end_of_file(GPtrArray *lines, const char *path) {
    enum { MOST_BYTES = 32 << 10 };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char text[MOST_BYTES + 1];
    off_t start = lseek(fd, 0, SEEK_END) - MOST_BYTES;
    ssize_t size = pread(fd, text, MOST_BYTES, MAX(start, 0));
    close(fd);
    for (ssize_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = '\1'; /* it is replaced like any other control code */
    text[MAX(size, 0)] = '\0';
    add_lines(lines, text);
}

void text_page_draw(struct view *view, int top, int bottom) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    struct pen pen = {top++, .is_inverse = true};
    if (view->page == PAGE_HELP) {
        pen_print(&pen, PLAIN, "Keys and figures");
        add_lines(lines, help);
    } else if (view->page == PAGE_NOTES) {
        add_notes(lines, view->watch->profile);
        pen_print(&pen, PLAIN, "%s", lines->len ? "Gaps and notes" : "There are no gaps or notes");
    } else {
        pen_print(&pen, PLAIN, "The end of the program's output, from %s", view->options->output);
        add_end_of_file(lines, view->options->output);
    }
    pen_pad(&pen, COLS);
    view->page_lines = MAX(bottom - top, 1);
    int hidden = MAX((int)lines->len - view->page_lines, 0);
    view->scroll = MIN(view->scroll, hidden);
    int first = view->page == PAGE_OUTPUT ? hidden - view->scroll : view->scroll;
    for (int i = 0; top + i < bottom && first + i < (int)lines->len; i++)
        pen_print(&(struct pen){top + i}, PLAIN, "%s", (const char *)lines->pdata[first + i]);
}
