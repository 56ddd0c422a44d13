/* Prints text. Whatever came from a trace, a binary or a source file goes through terminal_print,
 * which lets no control code through. */
#ifndef ANALYZER_VIEWS_TERMINAL_H
#define ANALYZER_VIEWS_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/texts.h"

enum style { PLAIN, BOLD, DIM, PLACE, WARNING };

/* Prints in colour if the stream is a terminal and NO_COLOR is not set. */
G_GNUC_PRINTF(3, 4) void terminal_print(FILE *stream, enum style style, const char *format, ...);

#define print(style, ...) terminal_print(stdout, style, __VA_ARGS__)

static inline void newline(void) { putchar('\n'); }

/* "alloctrace: ..." on standard error. */
G_GNUC_PRINTF(1, 2) void terminal_complain(const char *format, ...);

/* True if standard output is a terminal, whose lines should not wrap. */
bool terminal_is_output(void);

/* The columns of standard output; a generous number if it is no terminal. */
size_t terminal_width(void);

/* A progress_function: a bar on standard error, once the work has taken a while. */
void terminal_progress(const char *activity, double fraction);

/* Shows that `done` of `all` items are written to standard output, unless that is the terminal too.
 * Call it after each item: the last one clears the bar. */
void terminal_progress_of_writing(size_t done, size_t all);

#endif
