/* Numba borrows a part of the C++ scheme. It escapes other characters as "_3c", and once did so as
 * "$3c". It tells a function's definitions apart by a tag "v1", and once by a suffix "$1". */
#include "runtimes/numba_names.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/runtimes.h"

enum { DEEPEST = 32 };

struct parser {
    const char *at;
    bool failed, is_numbas;
};

static int escaped_byte(const char *at, char mark) {
    return *at == mark && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])
               ? g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2])
               : -1;
}

/* "_2d" is far more often a part of a name than an escape. So beyond ASCII only letters are taken
 * for escapes, and of the two-byte ones only Latin, Greek and Cyrillic. */
static const char *add_escaped_letter(GString *text, const char *at) {
    enum { END_OF_CYRILLIC = 0x530 };
    char bytes[5] = "";
    for (size_t count = 0; count < 4 && escaped_byte(at + 3 * count, '_') >= 0x80;) {
        bytes[count] = (char)escaped_byte(at + 3 * count, '_');
        gunichar letter = g_utf8_get_char_validated(bytes, (gssize)++count);
        if (letter < (gunichar)-2 && g_unichar_isalpha(letter) &&
            (count > 2 || letter < END_OF_CYRILLIC)) {
            g_string_append(text, bytes);
            return at + 3 * count;
        }
    }
    return NULL;
}

static char *unescape(const char *name) {
    GString *text = g_string_new("");
    for (const char *at = name, *after; *at;) {
        if (escaped_byte(at, '$') > 0) {
            g_string_append_c(text, (char)escaped_byte(at, '$'));
            at += 3;
        } else if ((after = add_escaped_letter(text, at))) {
            at = after;
        } else {
            g_string_append_c(text, *at++);
        }
    }
    if (g_str_has_prefix(text->str, "_3c") && g_string_replace(text, "_3e", ">", 1))
        g_string_replace(text, "_3c", "<", 1);
    return g_string_free(text, false);
}

/* Numba puts the addresses of Python objects into some names, which would then differ in each run:
 * "Body#7f6b204ea650" for a jitclass or a deferred type, "<function f at 0x7f6b204ea650>" for a
 * function as an argument, and "__numba_array_expr_0x7f6b204ea650". The word is still escaped. */
static char *without_addresses(const char *word) {
    static GRegex *addresses;
    if (!strstr(word, "23") && !strstr(word, "0x"))
        return g_strdup(word);
    if (g_once_init_enter(&addresses))
        g_once_init_leave(&addresses,
                          g_regex_new("[_$]23[0-9a-f]{6,}(?=[_$]3c)|(?<=DeferredType)[_$]23[0-9]+|"
                                      "[_$]20at[_$]200x[0-9a-f]+|"
                                      "^(__numba_[a-z_]*[a-z])_+0x[0-9a-f]+",
                                      G_REGEX_RAW, 0, NULL));
    char *shorter = g_regex_replace(addresses, word, -1, 0, "\\1", 0, NULL);
    return shorter ? shorter : g_strdup(word);
}

static char *read_word(struct parser *parser) {
    char *end;
    guint64 length = g_ascii_isdigit(*parser->at) ? g_ascii_strtoull(parser->at, &end, 10) : 0;
    if (!length || length > INT_MAX || strnlen(end, length) < length) {
        parser->failed = true;
        return g_strdup("");
    }
    parser->at = end + length;
    g_autofree char *word = g_strndup(end, length);
    g_autofree char *stable = without_addresses(word);
    return unescape(stable);
}

static bool accept(struct parser *parser, char letter) {
    bool found = !parser->failed && *parser->at == letter;
    parser->at += found;
    return found;
}

static bool is_number(const char *text) { return *text && !text[strspn(text, G_CSET_DIGITS)]; }

static void cut_number(struct parser *parser, GString *name, const char *mark) {
    const char *found = g_strrstr(name->str, mark);
    if (found && is_number(found + strlen(mark))) {
        g_string_truncate(name, (size_t)(found - name->str));
        parser->is_numbas = true;
    }
}

static GString *read_name(struct parser *parser, bool nested) {
    GString *name = g_string_new("");
    do {
        g_autofree char *word = read_word(parser);
        g_string_append_printf(name, "%s%s", name->len ? "." : "", word);
    } while (nested && !parser->failed && g_ascii_isdigit(*parser->at));
    return name;
}

static char *read_type(struct parser *parser, int depth);

static GPtrArray *read_types(struct parser *parser, int depth) {
    GPtrArray *types = g_ptr_array_new_with_free_func(g_free);
    while (!parser->failed && *parser->at && !strchr("E.", *parser->at))
        g_ptr_array_add(types, read_type(parser, depth + 1));
    g_ptr_array_add(types, NULL);
    return types;
}

static char *read_compound(struct parser *parser, int depth) {
    bool nested = accept(parser, 'N');
    g_autoptr(GString) name = read_name(parser, nested);
    if (accept(parser, 'I')) {
        g_autoptr(GPtrArray) types = read_types(parser, depth);
        char **each = (char **)types->pdata;
        g_autofree char *all = g_strjoinv(", ", each);
        if (strcmp(name->str, "Array") == 0 && types->len > 4)
            g_string_printf(name, "%sarray(%s, %sd, %s)",
                            strcmp(each[3], "readonly") == 0 ? "readonly " : "", each[0], each[1],
                            each[2]);
        else
            g_string_append_printf(name, "(%s)", all);
        parser->failed |= !accept(parser, 'E');
    }
    parser->failed |= nested && !accept(parser, 'E');
    /* These are spelt out by Numba, escapes and all. */
    static const char *const escapes[][2] = {{"_28", "("}, {"_29", ")"}, {"_5b", "["}, {"_5d", "]"},
                                             {"_2c", ","}, {"_20", " "}, {"_3c", "<"}, {"_3e", ">"},
                                             {"_3d", "="}, {"_3a", ":"}, {"_27", "'"}};
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(name, escapes[i][0], escapes[i][1], 0);
    return g_strdup(name->str);
}

static char *read_type(struct parser *parser, int depth) {
    static const char codes[] = "vbhatsjiyxfd";
    static const char *const names[] = {"none",   "bool",  "uint8",  "int8",  "uint16",  "int16",
                                        "uint32", "int32", "uint64", "int64", "float32", "float64"};
    const char *code = strchr(codes, *parser->at), *start = parser->at;
    parser->failed |= depth > DEEPEST;
    if (code && accept(parser, *code))
        return g_strdup(names[code - codes]);
    if (accept(parser, 'D') && accept(parser, 'h'))
        return g_strdup("float16");
    if (accept(parser, 'L') && accept(parser, 'i')) {
        size_t length = strspn(parser->at, "-" G_CSET_DIGITS);
        parser->at += length;
        parser->failed |= !accept(parser, 'E');
        return g_strndup(start + 2, length);
    }
    return read_compound(parser, depth);
}

const char *numba_demangle(const char *symbol) {
    const char *start = g_str_has_prefix(symbol, "_ZN") ? symbol
                        : patterns_match("cfunc._ZN*|__ufunc__.*|__gufunc__.*|.kernel.*", symbol)
                            ? strstr(symbol, "_ZN")
                            : NULL;
    if (!start)
        return NULL;
    struct parser parser = {start + strlen("_ZN")};
    g_autoptr(GString) name = read_name(&parser, true);
    cut_number(&parser, name, "$");
    while (accept(&parser, 'B')) {
        g_autofree char *tag = read_word(&parser);
        if (tag[0] == 'v' && is_number(tag + 1))
            parser.is_numbas = true;
        else if (!parser.is_numbas)
            cut_number(&parser, name, "_24");
    }
    if (!accept(&parser, 'E') ||
        !(parser.is_numbas || patterns_match("__main__.*|cpython.__main__.*", name->str)))
        return NULL;
    g_autoptr(GPtrArray) types = read_types(&parser, 0);
    g_autofree char *parameters =
        parser.failed ? g_strdup("...") : g_strjoinv(", ", (char **)types->pdata);
    return intern_printf(
        "%s(%s)", name->str + (g_str_has_prefix(name->str, "cpython.") ? strlen("cpython.") : 0),
        parameters);
}
