#include "typed/terms.h"

#include "trace/cursor.h"
#include "typed/spelling.h"

const struct term absent_term = {
    .text = "", .spelt = "…", .type = {.name = "…", .bare_name = "…", .flags = TYPED_NOT_A_TYPE}};

/* Counts the terms and all their parts. False if the bytes do not end with a whole term. */
static bool count_terms(struct cursor cursor, size_t *terms, size_t *parts) {
    for (*terms = *parts = 0; cursor_left(&cursor); ++*terms) {
        cursor_varint(&cursor);
        cursor_varint(&cursor);
        cursor_block(&cursor);
        for (uint64_t left = cursor_varint(&cursor); left && !cursor.failed; left--, ++*parts)
            if (cursor_varint(&cursor) > *terms)
                return false;
    }
    return !cursor.failed && *terms;
}

const struct term *terms_decode(GBytes *bytes, GPtrArray *owned) {
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    size_t term_count, part_count;
    if (!count_terms(cursor, &term_count, &part_count))
        return NULL;
    struct term *terms = OWNED_NEW(owned, struct term, term_count);
    const struct term **parts = OWNED_NEW(owned, const struct term *, part_count);
    for (struct term *term = terms; term < terms + term_count; term++) {
        term->kind = cursor_varint(&cursor);
        term->number = cursor_varint(&cursor);
        term->text = cursor_text(&cursor);
        term->count = cursor_varint(&cursor);
        term->parts = parts;
        for (size_t i = 0; i < term->count; i++) {
            uint64_t part = cursor_varint(&cursor);
            *parts++ = part ? &terms[part - 1] : &absent_term;
        }
        spelling_add(term, owned);
    }
    return &terms[term_count - 1];
}
