/* The making and the growth of Julia's containers: vectors, dictionaries, sets and I/O buffers. */
#include "base/intern.h"
#include "base/numbers.h"
#include "base/patterns.h"
#include "causes/julia/site.h"

#define ADDERS "push! pushfirst! append! prepend! insert! resize! sizehint! get! union! merge!"

enum {
    LINES_TO_CREATION = 50,   /* how far above a loop a container's creation is looked for */
    FIRST_BUFFER_BYTES = 160, /* sixteen pointers and a header, which one or two steps reach */
};

/* Returns the bytes of one element of the allocated buffer, or 0 if its type does not show that. */
static unsigned element_size(const char *type) {
    static const struct {
        const char *elements;
        unsigned size;
    } sizes[] = {{"Int8}|UInt8}|Bool}", 1},
                 {"Int16}|UInt16}|Float16}", 2},
                 {"Int32}|UInt32}|Float32}|Char}", 4},
                 {"Int64}|UInt64}|Float64}|Any}|String}|Symbol}|Vector{*", 8},
                 {"ComplexF64}|Int128}|UInt128}", 16}};
    for (size_t i = 0; patterns_match("Memory{*|Vector{*", type) && i < G_N_ELEMENTS(sizes); i++)
        if (patterns_match(sizes[i].elements, strchr(type, '{') + 1))
            return sizes[i].size;
    return 0;
}

static bool is_indexed_assignment(const struct syntax *node) {
    return syntax_is_assignment(node) && node->first->kind == SYNTAX_INDEX;
}

/* Returns the container that the line adds to. */
static const struct syntax *find_container(const struct julia_site *site) {
    if (site_is(site, "setindex!"))
        return syntax_child(syntax_child(site_find(site, is_indexed_assignment), 0), 0);
    const struct syntax *call = site_find_call(site, site->operation);
    bool has_function_first =
        site_is(site, "get!") && syntax_is(syntax_child(call, 1), SYNTAX_OPERATOR, "->");
    return syntax_child(call, 1 + has_function_first);
}

/* Returns code for the number of the loop's passes, if that is safe to evaluate before the loop. */
static const char *count_passes(struct julia_loop loop) {
    const struct syntax *range = loop.head->first, *over = syntax_child(range, 1);
    if (!syntax_is(loop.head, SYNTAX_KEYWORD, "for") || loop.head->next ||
        !syntax_is(range, SYNTAX_OPERATOR, "in = ∈"))
        return NULL;
    if (syntax_is(over, SYNTAX_CALL, "eachindex enumerate keys values pairs") &&
        syntax_count(over) == 2)
        over = over->first->next;
    if (syntax_is_place(over))
        return intern_printf("length(%s)", syntax_text(over));
    if (!syntax_is(over, SYNTAX_OPERATOR, ":"))
        return NULL;
    SYNTAX_EACH(part, over)
    if (part->kind == SYNTAX_CALL && !words_have("length size", part->name))
        return NULL;
    return syntax_text(over->first) == intern("1") ? syntax_text(over->first->next)
                                                   : intern_printf("length(%s)", syntax_text(over));
}

/* True if the container is made empty above the loop, and within any loop around that one. Room
 * that is reserved again and again in one container would undo its geometric growth. */
static bool is_made_before(const struct julia_site *site, struct julia_loop loop,
                           const char *name) {
    uint32_t outer = site_loop(site, loop.first).first;
    for (uint32_t number = loop.first;
         --number > outer && loop.first - number < LINES_TO_CREATION;) {
        const struct syntax *line = site_line(site, number), *statement = line->first;
        if (syntax_mentions(line, name))
            return syntax_is(statement, SYNTAX_OPERATOR, "=") &&
                   syntax_text(statement->first) == name &&
                   syntax_count(statement->first->next) <= 1;
        if (syntax_is(statement, SYNTAX_KEYWORD, "function"))
            break;
    }
    return false;
}

static const char *reserve(const struct julia_site *site, const struct syntax *container,
                           bool is_table) {
    const char *name = syntax_is_place(container) ? syntax_text(container) : NULL;
    struct julia_loop loop = name ? site_loop(site, site->frame->line) : (struct julia_loop){0};
    const char *passes =
        loop.first && site_is(site, "push! setindex! get!") ? count_passes(loop) : NULL;
    if (passes && is_made_before(site, loop, name)) {
        const char *edit =
            loop_edit_before(site, loop, intern_printf("sizehint!(%s, %s)", name, passes));
        if (edit)
            return is_table || site_line(site, site->frame->line)->first != container->parent ||
                           site->frame->line > loop.first + 1
                       ? edit_if(edit, "most passes add an element")
                       : edit;
    }
    if (site->evidence->sizes->greatest <= FIRST_BUFFER_BYTES)
        return "it stays small, so `sizehint!` saves little; if it is not kept, reuse one after "
               "`empty!`";
    unsigned size = element_size(site->evidence->type);
    uint64_t room = size ? site->evidence->sizes->greatest / size : 0;
    /* Julia keeps a third of a table's slots free. */
    room = is_table ? room * 2 / 3 : room;
    return intern_printf(
        "where it is made, call `sizehint!(%s, n)` with its final length%s; or reuse "
        "one after `empty!`",
        name ? name : "c",
        room ? intern_printf(" (the largest had room for about %s)", format_count(room).text) : "");
}

static const struct cause *growth_cause(const struct julia_site *site, bool is_table) {
    const struct syntax *container = find_container(site);
    const char *what = quote_or(container, is_table ? "the table" : "the array");
    const char *name = is_table ? "a hash table's growth" : "an array's growth";
    if (site_is(site, "sizehint! resize!"))
        return cause_new(name, syntax_text(container),
                         intern_printf("`%s` obtains more room for %s", site->operation, what),
                         "reuse one container, which keeps its buffer after `empty!`");
    return cause_new(name, syntax_text(container),
                     intern_printf("%s has no room left, and moves to %s", what,
                                   is_table ? "new tables" : "a larger buffer"),
                     reserve(site, container, is_table));
}

static const struct cause *buffer_growth_cause(const struct julia_site *site) {
    const struct syntax *buffer = syntax_child(site_find_call(site, site->operation), 1);
    return cause_new(
        "an IOBuffer's growth", syntax_text(buffer),
        intern_printf("%s has no room left, and moves to a larger buffer",
                      quote_or(buffer, "the IOBuffer")),
        intern_printf("make it with `IOBuffer(sizehint=n)` (the largest block here had %s "
                      "bytes), or reuse one after `truncate(io, 0)`",
                      format_count(site->evidence->sizes->greatest).text));
}

static const struct cause *creation_cause(const struct julia_site *site, bool is_buffer) {
    const struct syntax *call = site_find_call(site, is_buffer ? "IOBuffer" : site->operation);
    const char *what =
        quote_or(call, is_buffer ? "`IOBuffer`" : intern_printf("`%s`", site->operation));
    if (is_buffer)
        return cause_new(
            "an IOBuffer made on each call", subject_of(call),
            intern_printf("%s makes a stream and its storage each time", what),
            syntax_count(call) == 2 && !syntax_is_assignment(call->first->next)
                ? "read the data in place, by index or with `eachsplit`"
                : "write to the final stream, or reuse one buffer after `truncate(io, 0)`");
    /* The type may go by another name on the line, as in `table = D()`. */
    const struct syntax *value = syntax_child(site->line->first, 1);
    if (!call && assignment_of(value) && value->kind == SYNTAX_CALL && syntax_count(value) == 1)
        call = value;
    return cause_new("a hash table made on each call", subject_of(call),
                     intern_printf("%s makes a new table each time", what),
                     "if it is not kept, make it once and `empty!` it before each use; for a few "
                     "fixed keys, use a named tuple or a struct");
}

const struct cause *julia_growth_cause(const struct julia_site *site) {
    const char *type = site->evidence->type;
    bool is_storage = site_makes_array(site) || g_strcmp0(type, "String") == 0;
    if (site_is(site, "IOBuffer GenericIOBuffer"))
        return creation_cause(site, true);
    if (site_is(site, "Dict Set IdDict IdSet BitSet") &&
        (patterns_match("Dict{*|Set{*|IdDict{*|*IdSet{*|BitSet", type) ||
         site_makes_own_array(site,
                              "Dict IdDict _Set zeros setindex! _setindex! push! union! rehash! "
                              "ht_keyindex2_shorthash! dict_with_eltype")))
        return creation_cause(site, false);
    if (site_is(site, "write print println unsafe_write") && is_storage &&
        site_passes(site, "ensureroom ensureroom_slowpath ensureroom_reallocate"))
        return buffer_growth_cause(site);
    if (!site_is(site, "setindex! " ADDERS) || !is_storage)
        return NULL;
    if (site_passes(site, "rehash!") &&
        site_makes_own_array(site,
                             ADDERS " setindex! _setindex! ht_keyindex2! ht_keyindex2_shorthash! "
                                    "rehash! zeros"))
        return growth_cause(site, true);
    if (!site_is(site, "setindex! get!") &&
        site_makes_own_array(site, ADDERS " _push! _pushfirst! _append! _prepend!"))
        return growth_cause(site, false);
    return NULL;
}
