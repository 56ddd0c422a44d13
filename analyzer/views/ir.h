/* Shows functions' IR, with a class and the measured allocations beside each instruction that
 * matters. */
#ifndef ANALYZER_VIEWS_IR_H
#define ANALYZER_VIEWS_IR_H

#include "ir/metadata.h"
#include "mapping/classes.h"
#include "views/json.h"

/* The width of the column of classes, beside IR, typed code and machine code alike. */
enum { CLASS_WIDTH = 12 };

struct ir_view {
    const struct mapping *mapping;
    const struct profile *profile; /* NULL if there is only IR, and no trace */
    const struct query *query;
    bool full;
};

static inline size_t ir_view_count(const struct ir_view *view) {
    return query_rows_shown(view->query, view->mapping->functions->len, SIZE_MAX);
}

/* Says what is wrong with the function's IR, or returns NULL. The caller frees the text. */
char *ir_view_warning(const struct ir_view *view, const struct mapped_function *function);

/* As metadata_place, but it corrects a line that the trace knows to be of another file. */
struct ir_place ir_view_place(const struct ir_view *view, const struct ir_function *function,
                              const struct ir_instruction *instruction, struct ir_place *innermost);

/* Says that `count` instructions are left out, of which `throwing` may allocate only on the way to
 * a throw, and ends the line. */
void ir_print_left_out(size_t count, size_t throwing);

/* Prints where the stray call is and what it calls, and ends the line. */
void ir_print_stray(const struct stray *stray);

/* Writes the functions as elements of an open array. */
void ir_put_functions(struct json *json, const struct ir_view *view);

/* Writes an array of struct stray as the open object's "unmatched". */
void ir_put_strays(struct json *json, const GArray *strays);

/* There is a view for each of the profile's parts. */
void view_ir_text(const struct profile *profile, const struct ir_view *views, size_t count);
void view_ir_json(const struct profile *profile, const struct ir_view *views, size_t count);

#endif
