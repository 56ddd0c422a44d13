#include "typed/names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/intern.h"

static bool is_among(const char *name, const char *const *names) {
    return g_strv_contains(names, name);
}

static bool is_operator(const char *name) {
    if (!*name || !g_utf8_validate(name, -1, NULL))
        return false;
    return !name[strspn(name, "+-*/\\^%<>=!&|~:.$")] ||
           (g_utf8_strlen(name, -1) == 1 &&
            g_unichar_type(g_utf8_get_char(name)) == G_UNICODE_MATH_SYMBOL);
}

static bool is_identifier(const char *name) {
    for (const char *at = name; *at; at++)
        if (!g_ascii_isalpha(*at) && *at != '_' && (uint8_t)*at < 0x80 &&
            (at == name || (!g_ascii_isdigit(*at) && *at != '!')))
            return false;
    return *name && !is_operator(name);
}

bool julia_is_prefix(const char *name) {
    return is_among(name, (const char *[]){"+", "-", "!", "¬", "~", "<:", ">:", "√", "∛", NULL});
}

bool julia_is_infix(const char *name) {
    return is_among(name, (const char *[]){"isa", "in", NULL}) ||
           (is_operator(name) && !is_among(name, (const char *[]){"!", "¬", "√", "∛", NULL}));
}

/* After a colon, these operators need parentheses. */
static bool needs_parentheses(const char *name) {
    return is_among(name, (const char *[]){":", "::", ":=", "=", "==", "===", "=>", NULL});
}

const char *julia_spell_name(const char *name) {
    return is_identifier(name) || is_operator(name) ? name : intern_printf("var\"%s\"", name);
}

const char *julia_spell_symbol(const char *name) {
    if (!is_identifier(name) && !is_operator(name))
        return intern_printf("Symbol(\"%s\")", name);
    return intern_printf(needs_parentheses(name) ? ":(%s)" : ":%s", name);
}

const char *julia_spell_global(const char *module, const char *name) {
    if (is_identifier(name) || name[0] == '@')
        return intern_printf("%s.%s", module, name);
    return intern_printf(is_operator(name) && !needs_parentheses(name) ? "%s.:%s" : "%s.:(%s)",
                         module, julia_spell_name(name));
}

/* Julia prints the fewest digits that read back as the same value. */
static const char *spell_float(double value, bool is_single) {
    enum { MOST_DIGITS = 17, LOWEST_PLAIN = -4, HIGHEST_PLAIN = 5 };
    if (!isfinite(value))
        return intern_printf("%s%s",
                             isnan(value) ? "NaN"
                             : value < 0  ? "-Inf"
                                          : "Inf",
                             is_single ? "32" : "");
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[16];
    int decimals = 0;
    for (;; decimals++) {
        g_snprintf(format, sizeof format, "%%.%de", decimals);
        double back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, value), NULL);
        if (decimals == MOST_DIGITS || (is_single ? (float)back == (float)value : back == value))
            break;
    }
    char *mark = strchr(text, 'e');
    int exponent = (int)g_ascii_strtoll(mark + 1, NULL, 10);
    *mark = '\0';
    if (exponent < LOWEST_PLAIN || exponent > HIGHEST_PLAIN)
        return intern_printf("%s%s%c%d", text, decimals ? "" : ".0", is_single ? 'f' : 'e',
                             exponent);
    g_snprintf(format, sizeof format, "%%.%df", MAX(decimals - exponent, 1));
    return intern_printf("%s%s", g_ascii_formatd(text, sizeof text, format, value),
                         is_single ? "f0" : "");
}

/* A Char holds its UTF-8 bytes from the highest byte down. */
static const char *spell_char(uint32_t bits) {
    static const char controls[] = "\a\b\t\n\v\f\r\033\\'", letters[] = "abtnvfre\\'";
    const char bytes[] = {(char)(bits >> 24), (char)(bits >> 16), (char)(bits >> 8), (char)bits, 0};
    const char *control = bytes[0] && !bytes[1] ? strchr(controls, bytes[0]) : NULL;
    if (control || !bits)
        return intern_printf("'\\%c'", control ? letters[control - controls] : '0');
    if (!bytes[0] || !g_utf8_validate(bytes, -1, NULL) || (uint8_t)bytes[0] < ' ' ||
        bytes[0] == 0x7f)
        return intern_printf("'\\x%02x'", (uint8_t)bytes[0]);
    gunichar point = g_utf8_get_char(bytes);
    return g_unichar_isprint(point) ? intern_printf("'%s'", bytes)
           : point > UINT16_MAX     ? intern_printf("'\\U%x'", point)
                                    : intern_printf("'\\u%x'", point);
}

const char *julia_spell_number(const char *type, uint64_t bits) {
    union {
        uint64_t bits;
        double wide;
        float single;
    } number = {bits};
    if (strcmp(type, "Bool") == 0)
        return intern(bits & 1 ? "true" : "false");
    if (strcmp(type, "Char") == 0)
        return spell_char((uint32_t)bits);
    int width = (int)CLAMP(g_ascii_strtoll(type + strcspn(type, G_CSET_DIGITS), NULL, 10), 8, 64);
    if (type[0] == 'F')
        return spell_float(width == 32 ? number.single : number.wide, width == 32);
    if (type[0] == 'U')
        return intern_printf("0x%0*" PRIx64, width / 4, bits);
    return intern_printf("%" PRId64, (int64_t)(bits << (64 - width)) >> (64 - width));
}
