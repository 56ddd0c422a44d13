/* Reads the source around a frame in C, C++, Rust or Python, without parsing the language. Lines
 * are searched with regular expressions, and blocks are told by their indentation. Code that these
 * functions cannot read gives no answer. All returned texts are interned. */
#ifndef ANALYZER_CAUSES_CODE_H
#define ANALYZER_CAUSES_CODE_H

#include <glib.h>

#include "causes/evidence.h"

/* A pattern for a variable with any members and subscripts, such as `table->rows[i].name`. It does
 * not match the end of a longer expression. */
#define CODE_PLACE                                                                                 \
    "(?<![\\w.:)\\]]|->)[A-Za-z_]\\w*+(?:(?:\\.|->|::)\\w++|\\[[^\\[\\]]*\\]|\\(\\))*"

/* A pattern for what stands between two brackets, with brackets three deep inside it. */
#define CODE_INSIDE "(?:[^()]|\\((?:[^()]|\\((?:[^()]|\\([^()]*\\))*\\))*\\))*+"

enum { CODE_GROUPS = 4, CODE_ARGUMENTS = 16 };

struct match {
    const char *whole;              /* NULL if nothing matched */
    const char *group[CODE_GROUPS]; /* from the pattern's first group on; NULL for an empty one */
};

/* Returns a line of the frame's file without its comment, or NULL. */
const char *code_line_at(const struct evidence *evidence, const struct frame *frame, uint32_t line);

/* As code_line_at, for the frame's own line. The frame may be NULL. */
const char *code_line(const struct evidence *evidence, const struct frame *frame);

/* Returns the first match. `text` may be NULL. */
struct match code_match(const char *text, const char *pattern);

/* Returns the match that covers the column, which counts from 1 and may be 0. If none does, it
 * returns the line's only match, and nothing if matches differ in their first group. */
struct match code_match_at(const char *text, uint32_t column, const char *pattern);

/* Returns a pattern that matches just this expression, and no part of a longer one. */
const char *code_pattern_for(const char *expression);

/* Returns what follows the string or the brackets that begin at `at`, or else `at + 1`. */
const char *code_skip(const char *at);

/* Returns the text from `start` to `end`, without the spaces around it. */
const char *code_trim(const char *start, const char *end);

struct arguments {
    size_t count;
    const char *at[CODE_ARGUMENTS];
};

/* Splits a list at its commas, up to the bracket that closes it. With `has_templates`, angle
 * brackets nest too. */
struct arguments code_arguments(const char *list, bool has_templates);

/* Returns the line that begins the innermost loop around the frame's line, or 0. */
uint32_t code_loop(const struct evidence *evidence, const struct frame *frame);

/* Returns the last line of the block that `line` stands in. */
uint32_t code_block_end(const struct evidence *evidence, const struct frame *frame, uint32_t line);

/* Searches upward from the frame's line to its function's first. Returns the number of the nearest
 * line that matches, and sets `*found`; or returns 0. */
uint32_t code_above(const struct evidence *evidence, const struct frame *frame, const char *pattern,
                    struct match *found);

/* Returns the variable that a line assigns or declares with `=`, or NULL. */
const char *code_target(const char *line);

/* Returns "file:line" without the file's folder. */
const char *code_place(const struct frame *frame, uint32_t line);

/* Returns the last part of the frame's name: "push_back" for "std::vector::push_back". It is ""
 * for a frame with no name. */
const char *code_method(const struct frame *frame);

/* Returns the expression in backticks, or `otherwise` if it is NULL. */
const char *code_or(const char *expression, const char *otherwise);

#endif
