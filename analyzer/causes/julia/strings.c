/* What Julia allocates to build, cut, search, read and print strings. */
#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/site.h"

#define BUILDING "string building"

static bool is_interpolated(const struct syntax *node) {
    return node->kind == SYNTAX_STRING && node->first;
}

static bool is_built_string(const struct syntax *node) {
    return is_interpolated(node) || (syntax_is(node, SYNTAX_CALL, "string") && !node->is_dotted);
}

/* Returns the parts of an interpolated string or of a call of `string`, as a list of arguments. */
static const char *as_arguments(const struct syntax *node) {
    if (node->kind == SYNTAX_CALL) {
        for (const struct syntax *argument = node->first; argument; argument = argument->next)
            if (syntax_is_assignment(argument))
                return NULL;
        const char *arguments = syntax_arguments(node);
        return intern_printf("%.*s", (int)strlen(arguments) - 2, arguments + 1);
    }
    if (g_str_has_prefix(node->start, "\"\"\""))
        return NULL;
    g_autoptr(GString) list = g_string_new("");
    const char *at = node->start + 1;
    for (const struct syntax *part = node->first;; at = part->end, part = part->next) {
        const char *end = (part ? part->start : node->end) - 1;
        if (end > at)
            g_string_append_printf(list, ", \"%.*s\"", (int)(end - at), at);
        if (!part)
            return intern(list->str + strlen(", "));
        bool is_bare = syntax_count(part) == 1 && !part->has_commas;
        g_string_append_printf(list, ", %s", syntax_text(is_bare ? part->first : part));
    }
}

static const struct cause *interpolation_cause(const struct julia_site *site) {
    const struct syntax *string = site_find(site, is_built_string);
    const struct syntax *call =
        string && string->parent->kind == SYNTAX_CALL ? string->parent : NULL;
    const char *what = quote_or(string, "interpolation or `string`"), *edit = NULL;
    if (syntax_is(call, SYNTAX_CALL, "print println") && !call->is_dotted &&
        (edit = site_edit(site, string, as_arguments(string))))
        return cause_new(BUILDING, syntax_text(string),
                         intern_printf("%s builds a string that is only printed", what), edit);
    if (call && is_interpolated(string) && !g_str_has_prefix(string->start, "\"\"\"") &&
        !strchr(syntax_text(string), '\\') && strchr(string->start + 1, '"') == string->end - 1 &&
        patterns_match("*warn*|*check*|*assert*|*require*|*ensure*|*expect*|*debug*|*log*",
                       call->name))
        edit = edit_if(
            site_edit(site, string, intern_printf("lazy%s", syntax_text(string))),
            intern_printf("`%s` seldom reads it and takes any `AbstractString`", call->name));
    return cause_new(BUILDING, subject_of(string),
                     intern_printf("%s formats its parts and makes a new string", what),
                     edit
                         ? edit
                         : "if the text goes to a stream, `print` the parts to it; if it is seldom "
                           "read, write `lazy\"...\"`; for a key, use a tuple of the parts");
}

static bool is_appending(const struct syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, "*=") && !node->is_dotted &&
           syntax_is_place(node->first);
}

static bool is_concatenation(const struct syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, "* ^") && !node->is_dotted &&
           !syntax_is(node->parent, SYNTAX_OPERATOR, "*");
}

/* Returns the edits that turn `text *= part` in a loop into writes to a buffer. */
static const char *edit_to_buffer(const struct julia_site *site, const struct syntax *append) {
    struct julia_loop loop = site_loop(site, site->frame->line);
    const char *name = syntax_text(append->first);
    size_t mentions = 0;
    for (uint32_t number = loop.first; number < loop.last; number++) {
        const struct syntax *line = site_line(site, number);
        mentions += syntax_mentions(line, name);
    }
    if (mentions != 1 || append->first->kind != SYNTAX_NAME || !assignment_of(append->first->next))
        return NULL;
    const char *io = intern_printf("%s_io", name);
    const char *edits = edit_and(
        loop_edit_before(site, loop, intern_printf("%s = IOBuffer(); print(%s, %s)", io, io, name)),
        site_edit(site, append,
                  intern_printf("print(%s, %s)", io, syntax_text(append->first->next))));
    return edit_and(edits, site_edit_at(site, loop.last, site_line(site, loop.last),
                                        intern_printf("end; %s = String(take!(%s))", name, io)));
}

static const struct cause *concatenation_cause(const struct julia_site *site) {
    const struct syntax *append = site_is(site, "*") ? site_find(site, is_appending) : NULL;
    if (append) {
        const char *edit = edit_to_buffer(site, append);
        return cause_new(BUILDING, syntax_text(append->first),
                         intern_printf("each `*=` copies all of %s into a new string",
                                       quote_or(append->first, NULL)),
                         edit ? edit
                              : "`print` the parts to one `IOBuffer`, and `take!` it at the end");
    }
    const struct syntax *node = site_find(site, is_concatenation);
    return cause_new(BUILDING, subject_of(node),
                     intern_printf("%s makes a new string",
                                   quote_or(node, intern_printf("`%s`", site->operation))),
                     "if the text goes to a stream, `print` the parts to it; if it never changes, "
                     "make it a `const`");
}

static const struct cause *split_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, site->operation);
    const char *edit =
        site_is(site, "split") && is_only_iterated(call) && call->first->kind == SYNTAX_NAME
            ? site_edit(site, call, intern_printf("each%s", syntax_text(call)))
            : NULL;
    return cause_new(
        "a split string", subject_of(call),
        intern_printf("%s collects the pieces in a new vector", quote_or(call, "`split`")),
        edit ? edit : "visit the pieces with `eachsplit`, which stores none");
}

static bool is_range_read(const struct syntax *node) {
    return julia_is_slice(node) && !syntax_is(node->parent, SYNTAX_MACRO, "view");
}

static const struct cause *substring_cause(const struct julia_site *site) {
    const struct syntax *read = site_find(site, is_range_read);
    const char *edit =
        read ? site_edit(site, read, intern_printf("@view(%s)", syntax_text(read))) : NULL;
    return cause_new(
        "a substring's copy", syntax_text(read),
        intern_printf("%s copies the characters", quote_or(read, "indexing a string with a range")),
        edit_if(edit ? edit : "take a `@view`", "a `SubString` will do"));
}

static const struct cause *match_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, "match"), *user = syntax_user(call);
    bool is_test = syntax_is(user, SYNTAX_CALL, "isnothing") ||
                   (syntax_is(user, SYNTAX_OPERATOR, "== === != !==") &&
                    syntax_is(user->first->next, SYNTAX_NAME, "nothing"));
    const char *edit = NULL;
    if (is_test && syntax_count(call) == 3)
        edit = site_edit(
            site, user,
            intern_printf("%soccursin%s", *user->name == '!' ? "" : "!", syntax_arguments(call)));
    return cause_new(
        "a regex match", subject_of(call),
        "each match makes a RegexMatch, with vectors of its captures and their offsets",
        edit ? edit
             : "where the captures are not needed, use `occursin`, `startswith` or "
               "`findnext`, which make no RegexMatch");
}

/* The block is PCRE's, from malloc. */
static const struct cause *search_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, site->operation);
    return cause_new(
        "a regex search's workspace", syntax_text(call),
        "each search takes a block from malloc for its results, even if it finds nothing",
        "rule most texts out first by a character, or search for a string, a character "
        "or a predicate in place of the regex");
}

/* Operations whose cause and remedy do not depend on the rest of the line. */
static const struct {
    const char *functions, *name;
    const char *reason; /* follows the call */
    const char *remedy;
} operations[] = {
    {"String unsafe_string", "a new String", "makes a string of its own from the bytes",
     "if the source stays alive, keep a `SubString` or a `view` of it; if the same text recurs, "
     "reuse one string for it"},
    {"join", BUILDING, "writes the parts to a buffer and makes a new string",
     "if the text goes to a stream, pass that first, as in `join(io, parts, delimiter)`"},
    {"sprint repr", BUILDING, "writes to a buffer and makes a new string",
     "if the text goes to a stream, `print` or `show` to it"},
    {"format", BUILDING, "formats into a new buffer",
     "if the text goes to a stream, use `@printf(io, ...)`, and put many values in one format"},
    {"replace _replace_", BUILDING, "writes the changed text to a buffer and makes a new string",
     "skip the call where `occursin` finds nothing, or write to a stream with `replace(io, ...)`"},
    {"uppercase lowercase titlecase uppercasefirst lowercasefirst lpad rpad repeat reverse "
     "escape_string unescape_string normalize map filter",
     BUILDING, "makes a new string",
     "keep the result if the same text recurs, or work on the characters one at a time"},
    {"take!", BUILDING, "hands the buffer's storage to a new vector",
     "write to the final stream, so that no buffer need be emptied"},
    {"readline readlines readuntil", "a line that was read",
     "makes a buffer and a string for each line",
     "read the text once, and visit its lines with `eachsplit(text, '\\n')`, which copies none"},
    {"Regex", "a regex compiled on each call", "compiles its pattern each time",
     "write it as `r\"...\"`, or keep it in a `const`"},
};

static bool formats_number(const struct julia_site *site) {
    for (size_t i = 0; i < site->count; i++)
        if (patterns_match("*intfuncs.jl|*ryu/*", site->frames[i]->file))
            return !site_passes(site, "ensureroom");
    return false;
}

static const struct cause *printing_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, site->operation);
    return cause_new("a number formatted for printing", syntax_text(call),
                     intern_printf("%s formats each number in a new buffer before it writes it",
                                   quote_or(call, intern_printf("`%s`", site->operation))),
                     "if no person reads the output, `write` the numbers in binary; or format them "
                     "into one reused buffer with `Printf.format(buffer, position, format, x)`");
}

const struct cause *julia_string_cause(const struct julia_site *site) {
    if (site_passes(site, "create_match_data"))
        return search_cause(site);
    if (site_is(site, "match") && site->frames[0]->file &&
        g_str_has_suffix(site->frames[0]->file, "regex.jl"))
        return match_cause(site);
    if (site_is(site, "split rsplit"))
        return split_cause(site);
    if (site_is(site, "string print_to_string"))
        return interpolation_cause(site);
    if (site_is(site, "* ^") && site_passes(site, "string repeat"))
        return concatenation_cause(site);
    if (site_is(site, "getindex") && site->count <= 2 &&
        g_strcmp0(site->evidence->type, "String") == 0)
        return substring_cause(site);
    if (site_is(site, "print println show") && formats_number(site))
        return printing_cause(site);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        /* `map`, `filter`, `replace`, `repeat` and `reverse` take arrays too. */
        bool is_shared =
            site_is(site, "map filter replace _replace_ repeat reverse normalize format");
        if (!site_is(site, operations[i].functions) ||
            (is_shared && !patterns_match("*strings/*|*Printf.jl", site->frames[0]->file)) ||
            (site_is(site, "take!") && !patterns_match("*iobuffer.jl", site->frames[0]->file)))
            continue;
        /* Julia 1.12 loses the frame of `replace`. */
        const char *name = site_is(site, "_replace_") ? "replace" : site->operation;
        const struct syntax *call = site_find_call(site, name);
        return cause_new(operations[i].name, subject_of(call),
                         intern_printf("%s %s", quote_or(call, intern_printf("`%s`", name)),
                                       operations[i].reason),
                         operations[i].remedy);
    }
    return NULL;
}
