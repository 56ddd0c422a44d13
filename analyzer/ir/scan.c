#include "ir/scan.h"

#include "base/intern.h"

const char *scan_interned_name(const char *at) {
    const char *end = scan_name(at);
    char room[256];
    g_autofree char *large =
        end - at >= (ptrdiff_t)sizeof room ? g_malloc((size_t)(end - at) + 1) : NULL;
    char *name = large ? large : room;
    size_t length = 0;
    for (; at < end; at++) {
        if (*at == '\\' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
            name[length++] = (char)(g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
            at += 2;
        } else if (*at == '\\' && at[1] == '\\') {
            name[length++] = *at++;
        } else if (*at != '"') {
            name[length++] = *at;
        }
    }
    name[length] = '\0';
    return intern(name + (name[0] == '\1')); /* \1 only forbids mangling */
}

struct slice scan_argument(struct slice call, unsigned number) {
    const char *at = call.at, *end = call.at + call.length;
    while (at < end && !((*at == '@' || *at == '%') && *scan_name(at + 1) == '('))
        at++;
    const char *start = at = at < end ? scan_name(at + 1) + 1 : end;
    for (int depth = 0; at < end; at = *at == '"' ? scan_name(at) : at + 1) {
        depth += (strchr("([{<", *at) != NULL) - (strchr(")]}>", *at) != NULL);
        if (depth > 0 || (depth == 0 && *at != ','))
            continue;
        if (--number == 0)
            return (struct slice){scan_spaces(start), (size_t)(at - scan_spaces(start))};
        if (depth < 0)
            break;
        start = at + 1;
    }
    return (struct slice){0};
}

uint64_t scan_number(const char *at) {
    uint64_t value = 0;
    for (; at && g_ascii_isdigit(*at); at++)
        value = value > UINT64_MAX / 10 - 1 ? UINT64_MAX : value * 10 + (uint64_t)(*at - '0');
    return value;
}

int32_t scan_metadata(const char *at) {
    return at && g_ascii_isdigit(*at) && scan_number(at) <= INT32_MAX ? (int32_t)scan_number(at)
                                                                      : NO_METADATA;
}
