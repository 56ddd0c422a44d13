#include "base/patterns.h"

#include <string.h>

static inline bool is_end(char letter) { return !letter || letter == '|'; }

/* Matches the first pattern of a list. Most comparisons fail within a few letters, where a call of
 * libc would cost more than the loop. */
static bool matches(const char *pattern, const char *text) {
    for (; *pattern != '*'; pattern++, text++) {
        if (is_end(*pattern))
            return !*text;
        if (*pattern != *text)
            return false;
    }
    if (is_end(pattern[1]))
        return true;
    for (; (text = strchr(text, pattern[1])); text++)
        if (matches(pattern + 1, text))
            return true;
    return false;
}

bool patterns_match(const char *patterns, const char *text) {
    while (text && *patterns) {
        if (matches(patterns, text))
            return true;
        patterns = strchrnul(patterns, '|');
        patterns += *patterns == '|';
    }
    return false;
}
