/* Decodes and checks the terms of one function's typed code; see alloctrace/typed_format.h. */
#ifndef ANALYZER_TYPED_TERMS_H
#define ANALYZER_TYPED_TERMS_H

#include <alloctrace/typed_format.h>

#include "typed/typed.h"

/* A term's parts are earlier terms, so a walk of them ends. Nothing else is checked here: a part
 * may be absent, or of any kind. */
struct term {
    uint64_t kind; /* enum term_kind, or 0 for an absent term */
    uint64_t number;
    const char *text; /* interned; never NULL */
    const struct term *const *parts;
    size_t count;

    /* Set by spelling_add. */
    const char *spelt;      /* as Julia's `show` prints it */
    struct typed_type type; /* the term as a type, or as a type's parameter */
};

/* Stands for every absent part. */
extern const struct term absent_term;

static inline const struct term *term_part(const struct term *term, size_t index) {
    return index < term->count ? term->parts[index] : &absent_term;
}

/* Returns the last term, or NULL if the bytes are damaged. `owned` gets the memory to free. */
const struct term *terms_decode(GBytes *bytes, GPtrArray *owned);

/* Returns `count` zeroed elements, which `owned` will free. */
#define OWNED_NEW(owned, type, count) ((type *)owned_add(owned, g_new0(type, (count) + 1)))

static inline void *owned_add(GPtrArray *owned, void *memory) {
    g_ptr_array_add(owned, memory);
    return memory;
}

#endif
