/* Spells the types and values of typed code as Julia prints them. An object of the program, whose
 * contents are not in the trace, is spelt as its type in angle brackets. */
#ifndef ANALYZER_TYPED_SPELLING_H
#define ANALYZER_TYPED_SPELLING_H

#include "typed/terms.h"

/* A longer text is cut off. Parts are shared, so a small record could spell a huge one. */
enum { LONGEST_SPELLING = 16 << 10 };

/* Sets the term's `spelt` and `type`. Those of its parts must be set already. */
void spelling_add(struct term *term, GPtrArray *owned);

/* The name of the function that is the one instance of this type, or NULL. */
const char *spelling_function_name(const struct term *type);

/* Appends `part`, after ", " unless it `is_first`. Once the text is too long it appends nothing. */
void spelling_append(GString *text, bool is_first, const char *part);

/* Interns the text, cut off if it is too long. */
const char *spelling_finish(GString *text);

#endif
