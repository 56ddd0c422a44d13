/* Finds the statements that a machine frame came from, by their places. */
#include "typed/typed.h"

/* A frame has the line 0 where the back end merged code from several lines. */
static bool is_at(const struct typed_place *place, const struct frame *frame) {
    uint32_t line = frame->has_foreign_line ? frame->foreign_line : frame->line;
    return place->function == frame->function && (!line || place->line == line);
}

unsigned typed_statement_fit(const struct typed_statement *statement, const struct frame *frames,
                             size_t count) {
    size_t matched = 0, next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = next;
        while (at < statement->place_count && !is_at(&statement->places[at], &frames[i]))
            at++;
        if (at < statement->place_count) {
            matched++;
            next = at + 1;
        }
    }
    /* Among statements that have the same frames, one with no further places fits best. */
    return matched ? (unsigned)(3 * matched) + (next == statement->place_count) +
                         (matched == statement->place_count)
                   : 0;
}

GPtrArray *typed_statements_at(const struct typed_function *function, const struct frame *frames,
                               size_t count) {
    GPtrArray *found = g_ptr_array_new();
    unsigned best = 1;
    for (size_t i = 0; i < function->statement_count; i++) {
        unsigned fit = typed_statement_fit(&function->statements[i], frames, count);
        if (fit > best)
            g_ptr_array_set_size(found, 0);
        if (fit >= best)
            g_ptr_array_add(found, (gpointer)&function->statements[i]);
        best = MAX(best, fit);
    }
    return found;
}
