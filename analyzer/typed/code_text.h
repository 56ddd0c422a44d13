/* Prints statements and their operands as `@code_typed` does. Results are interned. */
#ifndef ANALYZER_TYPED_CODE_TEXT_H
#define ANALYZER_TYPED_CODE_TEXT_H

#include "typed/terms.h"

/* What the text of a statement depends on besides its own terms. */
struct code_context {
    const struct term *slot_names;
    const struct typed_statement *statements; /* only their blocks must be set */
    size_t statement_count;
};

const char *code_text(const struct code_context *context, const struct term *code);

/* True if `@code_typed` prints the type of this statement's result. */
bool code_shows_type(const struct term *code);

static inline bool code_has_head(const struct term *code, const char *head) {
    return code->kind == TERM_EXPRESSION && g_str_equal(code->text, head);
}

#endif
