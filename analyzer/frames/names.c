#include "frames/names.h"

#include <glib.h>
#include <string.h>

#include "base/intern.h"
#include "frames/demangler.h"

bool name_is_mangled(const char *symbol) {
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

static void cut_suffixes(char *symbol) {
    static const char *const suffixes[] = {"@",          ".cold",       ".constprop.",
                                           ".isra.",     ".llvm.",      ".part.",
                                           ".lto_priv.", ".localalias", ".__uniq."};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(symbol, suffixes[i]);
        if (suffix && suffix != symbol)
            *suffix = '\0';
    }
}

const char *name_demangle(const char *symbol) {
    g_autofree char *bare = g_strdup(symbol);
    cut_suffixes(bare);
    g_autofree char *demangled = name_is_mangled(bare) ? demangler_run(bare) : NULL;
    return intern(demangled ? demangled : bare);
}

/* Returns what follows the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at) {
    char open = *at, close = strchr("<>()[]", open)[1];
    int depth = 0;
    for (; *at; at++) {
        depth += (*at == open) - (*at == close && !(close == '>' && at[-1] == '-'));
        if (depth == 0)
            return at + 1;
    }
    return at;
}

/* What follows the word "operator" is part of the name, brackets or not. */
static const char *copy_operator(GString *name, const char *at) {
    size_t length = g_str_has_prefix(at, "()") ? 2 : strspn(at, "<>=!+-*/%&|^~[],");
    /* A template's arguments follow most signs with no space, as in "operator+<char>". */
    for (size_t i = 1; i < length; i++)
        if (at[i] == '<' && at[i - 1] != '<')
            length = i;
    if (g_str_has_prefix(at, " new[]") || g_str_has_prefix(at, " delete[]"))
        length = strcspn(at, "]") + 1;
    g_string_append_len(name, at, (gssize)length);
    return at + length + (at[length] == ' ' && at[length + 1] == '<');
}

const char *name_shorten(const char *function) {
    static const char anonymous[] = "(anonymous namespace)::";
    /* Julia's operators, such as <<, have no brackets to leave out. */
    if (function[strspn(function, "<>=|-:.!")] == '\0')
        return intern(function);
    g_autoptr(GString) name = g_string_new("");
    for (const char *at = function; *at;) {
        if (g_str_has_prefix(at, anonymous)) {
            at += strlen(anonymous);
        } else if (*at == '(' || (*at == '<' && at != function && at[-1] != '.') ||
                   g_str_has_prefix(at, "[abi:")) {
            if (g_str_has_suffix(name->str, "::")) /* Rust's f::<T> */
                g_string_truncate(name, name->len - 2);
            at = skip_brackets(at);
            at += g_str_has_prefix(at, " const") ? strlen(" const") : 0;
            at += g_str_has_prefix(at, " &") ? strspn(at, " &") : 0;
        } else if (g_str_has_suffix(g_string_append_c(name, *at++)->str, "operator")) {
            at = copy_operator(name, at);
        }
    }
    return intern(name->len ? name->str : function);
}

static bool ends_in_part(const char *name, const char *wanted) {
    if (!g_str_has_suffix(name, wanted))
        return false;
    size_t start = strlen(name) - strlen(wanted);
    return start == 0 || name[start - 1] == ':' || name[start - 1] == '.';
}

bool name_matches(const char *function, const char *wanted) {
    return *wanted &&
           (strcmp(function, wanted) == 0 || ends_in_part(name_shorten(function), wanted) ||
            (strchr(wanted, '(') && ends_in_part(function, wanted)));
}

static unsigned edit_distance(const char *from, const char *to) {
    size_t length = strlen(to);
    g_autofree unsigned *row = g_new(unsigned, length + 1);
    for (size_t i = 0; i <= length; i++)
        row[i] = (unsigned)i;
    for (; *from; from++) {
        unsigned diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            unsigned replaced = diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[i - 1]));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

unsigned name_distance(const char *function, const char *wanted) {
    const char *name = name_shorten(function), *colon = strrchr(name, ':');
    unsigned whole = edit_distance(name, wanted);
    unsigned last = colon ? edit_distance(colon + 1, wanted) : whole;
    return MIN(whole, last);
}

const char *name_without_numbers(const char *name, bool is_numbered) {
    g_autoptr(GString) text = g_string_new("");
    for (const char *at = name ? name : ""; *at;
         at += 1 + (*at == '#' ? strspn(at + 1, G_CSET_DIGITS) : 0))
        g_string_append_c(text, *at);
    for (size_t end = text->len; is_numbered && end > 1; end--) {
        if (g_ascii_isdigit(text->str[end - 1]))
            continue;
        if (end == text->len || !strchr("_.:$", text->str[end - 1]))
            break;
        g_string_truncate(text, end - 1);
    }
    return intern(text->str);
}
