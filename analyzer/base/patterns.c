#include "base/patterns.h"

#include <string.h>

static bool matches(const char *pattern, const char *end, const char *text) {
    const char *star = memchr(pattern, '*', (size_t)(end - pattern));
    size_t length = (size_t)((star ? star : end) - pattern);
    if (strncmp(text, pattern, length) != 0)
        return false;
    text += length;
    if (!star)
        return !*text;
    if (star + 1 == end)
        return true;
    for (; (text = strchr(text, star[1])); text++)
        if (matches(star + 1, end, text))
            return true;
    return false;
}

bool patterns_match(const char *patterns, const char *text) {
    while (text && *patterns) {
        const char *end = strchrnul(patterns, '|');
        if (matches(patterns, end, text))
            return true;
        patterns = end + (*end == '|');
    }
    return false;
}
