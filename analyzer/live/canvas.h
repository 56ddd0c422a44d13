/* Takes over the terminal with ncurses, and writes text on it. All text goes through pen_print,
 * which lets no control code through and never wraps. */
#ifndef ANALYZER_LIVE_CANVAS_H
#define ANALYZER_LIVE_CANVAS_H

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "views/terminal.h"

/* True if standard input and output are a terminal on which a screen can be drawn. */
bool canvas_is_possible(void);

/* Call these only if canvas_is_possible. canvas_close restores the terminal. */
void canvas_open(void);
void canvas_close(void);

/* A place on the screen, which moves to the right as text is written. */
struct pen {
    int y, x;
    bool is_inverse;
};

/* What lies outside the screen is dropped. */
G_GNUC_PRINTF(3, 4) void pen_print(struct pen *pen, enum style style, const char *format, ...);

/* Writes spaces up to the column `x`. */
void pen_pad(struct pen *pen, int x);

/* Breaks a text into lines of at most `width` columns, and appends them to `lines`. */
void canvas_wrap(GPtrArray *lines, const char *text, int width);

#endif
