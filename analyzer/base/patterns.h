/* The wildcard patterns that the analyzer's own tables are written in. */
#ifndef ANALYZER_BASE_PATTERNS_H
#define ANALYZER_BASE_PATTERNS_H

#include <stdbool.h>

/* True if the whole of `text` matches one of the patterns, which are separated by '|'. In a
 * pattern, '*' stands for any text. A NULL text matches nothing. */
bool patterns_match(const char *patterns, const char *text);

#endif
