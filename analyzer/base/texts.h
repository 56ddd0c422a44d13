/* Measures, shortens and quotes texts. The caller frees each text that is returned. */
#ifndef ANALYZER_BASE_TEXTS_H
#define ANALYZER_BASE_TEXTS_H

#include <stdbool.h>
#include <stddef.h>

size_t text_width(const char *text);

/* Returns at most `width` columns of the text, with an ellipsis in the middle. */
char *text_abbreviate(const char *text, size_t width);

/* Returns as many whole words as fit in `width` columns with an ellipsis, and at least one. */
char *text_first_words(const char *text, size_t width);

/* Returns the text as one word for a shell, quoted only if it must be. */
char *text_for_shell(const char *text);

/* True if the bytes begin with a byte order mark of UTF-16. */
bool text_is_utf16(const char *bytes, size_t size);

#endif
