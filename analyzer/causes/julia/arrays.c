/* The arrays that Julia makes by indexing, by literals, by collecting, and on request. */
#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/site.h"

#define COLLECTING                                                                                 \
    "collect _collect collect_similar collect_to! collect_to_with_first! grow_to! empty push! "    \
    "_push!"

static bool is_type(const struct syntax *node) {
    return node->kind == SYNTAX_CURLY ||
           (syntax_is_place(node) &&
            patterns_match("Any|Int*|UInt*|Float*|Complex*|Bool|Char|String|Symbol|Real|Number|T",
                           node->name));
}

/* ---- Indexing ---- */

/* True for indexing that reads from an array, and is not yet a view. */
static bool is_read(const struct syntax *node) {
    if (node->kind != SYNTAX_INDEX || !node->first->next || is_type(node->first) ||
        syntax_has_for(node) || (syntax_is_assignment(node->parent) && node->parent->first == node))
        return false;
    for (const struct syntax *outer = node->parent; outer; outer = outer->parent)
        if (syntax_is(outer, SYNTAX_MACRO, outer == node->parent ? "view views" : "views"))
            return false;
    return true;
}

bool julia_is_slice(const struct syntax *node) {
    for (const struct syntax *index = node->kind == SYNTAX_INDEX ? node->first->next : NULL; index;
         index = index->next)
        if (syntax_is(index, SYNTAX_OPERATOR, ":") || syntax_is(index, SYNTAX_NAME, ":"))
            return true;
    return false;
}

static bool is_slice_read(const struct syntax *node) {
    return is_read(node) && julia_is_slice(node);
}

static bool is_masked_read(const struct syntax *node) {
    return is_read(node) && syntax_count(node) == 2 && node->first->next->is_dotted &&
           syntax_is(node->first->next, SYNTAX_OPERATOR, "< <= > >= == != ≤ ≥ ≠ & | !");
}

static const char *view_slices(const struct syntax *node, const void *context) {
    (void)context;
    return is_slice_read(node) && !node->is_open ? intern_printf("@view(%s)", syntax_text(node))
                                                 : NULL;
}

/* Returns the least part of the line that holds all its slices, or NULL if it has none. */
static const struct syntax *around_slices(const struct syntax *line) {
    const struct syntax *around = NULL;
    SYNTAX_EACH(node, line) {
        if (!is_slice_read(node) || node->is_open)
            continue;
        around = around ? around : node;
        while (around->end < node->end)
            around = around->parent;
    }
    return around;
}

static const struct cause *mask_cause(const struct julia_site *site, const struct syntax *read) {
    const char *array, *test = julia_element_function(read->first->next, &array), *edit = NULL;
    if (test && array == syntax_text(read->first) && is_only_iterated(read))
        edit = site_edit(site, read, intern_printf("Iterators.filter(%s, %s)", test, array));
    return cause_new("a copy by a mask", syntax_text(read),
                     intern_printf("%s makes the mask, and then copies the elements that it picks",
                                   quote_or(read, NULL)),
                     edit ? edit : "test each element in a loop, or use `Iterators.filter`");
}

static const struct cause *slice_cause(const struct julia_site *site) {
    const struct syntax *around = around_slices(site->line);
    const struct syntax *read = site_find(site, around ? is_slice_read : is_read);
    const struct syntax *masked = site_find(site, is_masked_read);
    if (masked && !around)
        return mask_cause(site, masked);
    const char *edit = around ? site_edit(site, around, syntax_rewrite(around, view_slices, NULL))
                       : read ? site_edit(site, read, intern_printf("@view(%s)", syntax_text(read)))
                              : NULL;
    return cause_new("a slice's copy", syntax_text(read ? read : around),
                     intern_printf("%s copies the elements into a new array",
                                   quote_or(read, "indexing with a range or an array")),
                     edit_if(edit ? edit : "take a `@view`", "the copy need not be independent"));
}

/* ---- Literals ---- */

static bool is_literal(const struct syntax *node) {
    return node->kind == SYNTAX_BRACKETS && !syntax_has_for(node);
}

static bool is_vector_literal(const struct syntax *node) {
    return is_literal(node) && !node->has_semicolons &&
           (node->has_commas || syntax_count(node) < 2);
}

static bool is_block_literal(const struct syntax *node) {
    return is_literal(node) && !is_vector_literal(node);
}

static bool is_typed_literal(const struct syntax *node) {
    return node->kind == SYNTAX_INDEX && !syntax_has_for(node) &&
           (is_type(node->first) ||
            (!node->first->next && node->first->name && g_ascii_isupper(*node->first->name)));
}

static const struct cause *literal_cause(const struct julia_site *site) {
    bool is_typed = site_is(site, "getindex");
    const struct syntax *literal = site_find(site, is_typed ? is_typed_literal : is_vector_literal);
    size_t length = literal ? syntax_count(literal) - is_typed : 0;
    if (literal && !length)
        return cause_new("an array made on each call", subject_of(literal),
                         intern_printf("%s makes a new array each time", quote_or(literal, NULL)),
                         "if it is not kept, make it once and `empty!` it before each use; if it "
                         "mostly stays empty, make it only when it gets an element");
    const char *edit = NULL;
    if (literal && !is_typed) {
        bool needs_comma = length == 1 && !literal->has_commas;
        edit = site_edit(site, literal,
                         intern_printf("(%.*s%s)", (int)(literal->end - literal->start - 2),
                                       literal->start + 1, needs_comma ? "," : ""));
        const struct syntax *user = literal->parent;
        bool is_indexed = user->kind == SYNTAX_INDEX && user->first == literal;
        if (!is_only_iterated(literal) && !is_indexed)
            edit = assignment_of(literal) && syntax_is(user->first, SYNTAX_NAME, NULL)
                       ? edit_if(edit, "its elements are only read")
                       : NULL;
    }
    return cause_new(
        "an array literal", subject_of(literal),
        intern_printf("%s makes a new array each time", quote_or(literal, "`[...]`")),
        edit ? edit
             : "if its length is fixed, use a tuple, or an `SVector` of StaticArrays.jl "
               "for arithmetic; if it never changes, make it a `const`");
}

/* A loop indexes its tuple at run time, which needs a heap copy if the elements differ in type. */
static const struct cause *tuple_loop_cause(const struct julia_site *site) {
    const struct syntax *tuple = site_iterable(site);
    if (!syntax_is(tuple, SYNTAX_PARENS, NULL) || !tuple->has_commas ||
        !patterns_match("Tuple{*", site->evidence->type) ||
        (site->operation && !site_is(site, "iterate jl_f_tuple")))
        return NULL;
    return cause_new(
        "a loop over a mixed tuple", syntax_text(tuple),
        "its elements differ in type, so Julia boxes the tuple to index it",
        "give the elements one type, or move the loop's body into a function and apply "
        "that with `foreach`, which is compiled for each element",
        .is_likely = true);
}

static const struct cause *concatenation_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, site->operation);
    const struct syntax *whole = call ? call : site_find(site, is_block_literal);
    const struct syntax *assignment = assignment_of(whole), *first = syntax_child(whole, !!call);
    const char *subject = subject_of(whole), *edit = NULL;
    if (site_is(site, "vcat") && assignment && syntax_text(first) == subject && first->next &&
        !first->next->next)
        edit = site_edit(site, assignment,
                         intern_printf("append!(%s, %s)", subject, syntax_text(first->next)));
    return cause_new("a concatenation", subject,
                     intern_printf("%s copies all its parts into a new array",
                                   quote_or(whole, intern_printf("`%s`", site->operation))),
                     edit ? edit_if(edit, "it is a vector of the same element type, and nothing "
                                          "else needs it as it was")
                          : "make the whole array once and fill in its parts; for a small matrix "
                            "of fixed size, use an `SMatrix` of StaticArrays.jl");
}

/* ---- Collecting ---- */

static bool is_comprehension(const struct syntax *node) {
    return (node->kind == SYNTAX_BRACKETS || node->kind == SYNTAX_INDEX) && syntax_has_for(node);
}

static bool is_collection(const struct syntax *node) {
    return is_comprehension(node) ||
           (syntax_is(node, SYNTAX_CALL, "collect map") && !node->is_dotted);
}

/* Returns the edit that visits a collection's elements without storing them. */
static const char *edit_to_lazy(const struct julia_site *site, const struct syntax *node) {
    const struct syntax *user = node->parent;
    if (syntax_is(node, SYNTAX_CALL, "filter findall") && syntax_is(user, SYNTAX_CALL, "length"))
        return site_edit(site, user, intern_printf("count%s", syntax_arguments(node)));
    if (!is_only_iterated(node))
        return NULL;
    const char *lazy = NULL;
    if (node->kind == SYNTAX_BRACKETS)
        lazy = intern_printf(reduction_of(node) ? "%.*s" : "(%.*s)",
                             (int)(node->end - node->start - 2), node->start + 1);
    else if (syntax_is(node, SYNTAX_CALL, "collect") && syntax_count(node) == 2)
        lazy = syntax_text(node->first->next);
    else if (syntax_is(node->first, SYNTAX_NAME, "map filter reverse"))
        lazy = intern_printf("Iterators.%s", syntax_text(node));
    const char *edit = site_edit(site, reduction_of(node) ? user : node,
                                 reduction_of(node) && lazy
                                     ? intern_printf("%s(%s)", syntax_text(user->first), lazy)
                                     : lazy);
    if (syntax_is(user->parent, SYNTAX_KEYWORD, "for"))
        return edit_if(edit, "the loop does not change what it visits");
    bool needs_init = syntax_is(user, SYNTAX_CALL, "sum prod") &&
                      (node->kind == SYNTAX_BRACKETS || syntax_is(node, SYNTAX_CALL, "map"));
    return edit && needs_init ? intern_printf("%s; add `init` if there may be no elements", edit)
                              : edit;
}

static const struct cause *collection_cause(const struct julia_site *site) {
    bool is_filter = site_is(site, "filter");
    const struct syntax *node =
        is_filter ? site_find_call(site, "filter") : site_find(site, is_collection);
    const char *edit = node ? edit_to_lazy(site, node) : NULL;
    return cause_new(
        "a collected array", subject_of(node),
        intern_printf(
            "%s stores its elements in a new array%s",
            quote_or(node, is_filter ? "`filter`" : "`collect`, `map` or a comprehension"),
            edit ? ", which is only read once" : ""),
        edit        ? edit
        : is_filter ? "use `filter!` to change the array itself, or `Iterators.filter` to visit it"
                    : "if the elements are only visited, use a generator; or else fill an array "
                      "that is made once, with `map!` or a loop");
}

/* ---- Functions that return a new array ---- */

static const struct {
    const char *functions, *remedy;
} makers[] = {
    {"sort", "use `sort!` on an array that may change, or `partialsort!` for a few elements"},
    {"sort! sortperm! partialsort!",
     "pass a vector that is made once as `scratch`, or choose `alg=QuickSort`, which needs none"},
    {"sortperm", "use `sortperm!` with a vector that is made once"},
    {"reverse", "use `reverse!`, or `Iterators.reverse` to visit the elements"},
    {"diff", "subtract neighbours in a loop, or into an array that is made once"},
    {"findall", "test each element in a loop, or use `findfirst` or `count` if that is enough"},
    {"\\ inv lu qr cholesky",
     "factorize once, in place with `lu!` or `cholesky!`, and solve with `ldiv!`"},
    {"unique cumsum cumprod accumulate circshift permutedims kron shuffle union intersect setdiff",
     NULL},
};

/* Returns the edit for a reduction of `diff(x)`. */
static const char *edit_differences(const struct julia_site *site, const struct syntax *call) {
    const struct syntax *reduction = reduction_of(call), *array = syntax_child(call, 1);
    if (!reduction || !syntax_is_place(array) || array->next || syntax_text(array) == intern("i"))
        return NULL;
    const char *x = syntax_text(array);
    return site_edit(site, reduction,
                     intern_printf("%s(i -> %s[i+1] - %s[i], firstindex(%s):lastindex(%s)-1%s)",
                                   syntax_text(reduction->first), x, x, x, x,
                                   words_have("sum", reduction->name)
                                       ? intern_printf("; init=zero(eltype(%s))", x)
                                       : ""));
}

static const struct cause *result_cause(const struct julia_site *site, const char *remedy) {
    const struct syntax *call = site_find_call(site, site->operation);
    const struct syntax *assignment = assignment_of(call);
    const char *subject = call ? subject_of(call) : site->operation;
    const char *edit = !call                   ? NULL
                       : site_is(site, "diff") ? edit_differences(site, call)
                                               : edit_to_lazy(site, call);
    if (site_is(site, "sort reverse unique shuffle") && call && assignment &&
        syntax_text(syntax_child(call, 1)) == subject)
        edit = edit_if(
            site_edit(site, assignment,
                      intern_printf("%s!%s", syntax_text(call->first), syntax_arguments(call))),
            "nothing else needs the array as it was");
    const char *what = quote_or(call, intern_printf("`%s`", site->operation));
    if (g_str_has_suffix(site->operation, "!"))
        return cause_new("a function's workspace", subject,
                         intern_printf("%s makes scratch arrays on each call", what), remedy);
    const struct syntax *reduction = reduction_of(call);
    return cause_new(
        "a function's new array", subject,
        reduction
            ? intern_printf("%s returns a new array that `%s` only reduces", what, reduction->name)
            : intern_printf("%s makes new arrays for its work and its result", what),
        edit ? edit
        : remedy
            ? remedy
            : intern_printf("use `%s!`, which writes into an array that exists", site->operation));
}

/* ---- Arrays that are asked for ---- */

/* True if the loop's other lines only use the elements of `name`, so that no pass keeps the array.
 */
static bool stays_in_loop(const struct julia_site *site, struct julia_loop loop, const char *name) {
    for (uint32_t number = loop.first; number < loop.last; number++) {
        const struct syntax *line = site_line(site, number);
        SYNTAX_EACH(node, line) {
            if (number == site->frame->line || !syntax_is(node, SYNTAX_NAME, name))
                continue;
            const struct syntax *user = node->parent;
            bool is_indexed = user->kind == SYNTAX_INDEX && !julia_is_slice(user);
            if (!is_indexed && !user->is_dotted && !is_only_iterated(node) &&
                !syntax_is(user, SYNTAX_CALL, "length size eachindex axes dot norm"))
                return false;
        }
    }
    return true;
}

/* Returns the edits that make `x = zeros(n)` once, before its loop. */
static const char *edit_to_hoist(const struct julia_site *site, const struct syntax *call) {
    const struct syntax *assignment = assignment_of(call), *argument = syntax_child(call, 1);
    if (!syntax_is(assignment, SYNTAX_OPERATOR, "=") || assignment->is_dotted || !argument ||
        assignment->first->kind != SYNTAX_NAME)
        return NULL;
    const char *name = assignment->first->name, *reset = NULL;
    if (words_have("zeros falses ones trues", call->name))
        reset = intern_printf("fill!(%s, %s(eltype(%s)))", name,
                              words_have("ones trues", call->name) ? "one" : "zero", name);
    else if (words_have("copy", call->name) && syntax_is_place(argument))
        reset = intern_printf("copy!(%s, %s)", name, syntax_text(argument));
    else if (words_have("similar", call->name) || syntax_is(argument, SYNTAX_NAME, "undef"))
        reset = "nothing";
    struct julia_loop loop = site_loop(site, site->frame->line);
    if (!reset || !loop.first || loop_changes(site, loop, call) || !stays_in_loop(site, loop, name))
        return NULL;
    SYNTAX_EACH(part, call)
    if (part != call && part->kind == SYNTAX_CALL && !words_have("length size eltype", part->name))
        return NULL;
    return edit_and(loop_edit_before(site, loop, syntax_text(assignment)),
                    site_edit(site, assignment, reset));
}

static const struct cause *request_cause(const struct julia_site *site) {
    const struct syntax *call = site_find_call(site, site_is(site, "Array BitArray")
                                                         ? "Array Vector Matrix BitArray BitVector"
                                                         : site->operation);
    const char *edit = call ? edit_to_hoist(site, call) : NULL;
    const char *what = quote_or(call, intern_printf("`%s`", site->operation));
    if (site_is(site, "copy deepcopy"))
        return cause_new("an explicit copy", subject_of(call),
                         intern_printf("%s makes a new copy each time", what),
                         edit
                             ? edit
                             : "leave the copy out if nothing changes it, or `copy!` into one that "
                               "is made once");
    const char *refill = site_is(site, "rand")    ? ", and refill it with `Random.rand!`"
                         : site_is(site, "randn") ? ", and refill it with `Random.randn!`"
                         : site_is(site, "zeros ones fill falses trues")
                             ? ", and reset it with `fill!`"
                             : "";
    return cause_new(
        "an array made on each call", subject_of(call),
        intern_printf("%s makes a new array each time", what),
        edit ? edit
             : intern_printf("if it is not kept, make it once in the caller and pass it "
                             "in%s",
                             refill));
}

const struct cause *julia_array_cause(const struct julia_site *site) {
    if (site_is(site, "deepcopy") || (site_is(site, "copy") && (site_passes(site, "Dict Set") ||
                                                                site_makes_own_array(site, ""))))
        return request_cause(site);
    /* Concatenating arrays with numbers also makes tuples and boxes. */
    if (site_is(site, "vcat hcat hvcat cat typed_vcat typed_hcat typed_hvcat hvncat"))
        return concatenation_cause(site);
    if (!site_makes_array(site))
        return tuple_loop_cause(site);
    if (site_is(site, "getindex") && site_passes(site, "similar") &&
        site_makes_own_array(site, "_getindex _unsafe_getindex"))
        return slice_cause(site);
    if (site_is(site, "vect getindex") && site_passes(site, "Array") &&
        !site_passes(site, "similar") && site_makes_own_array(site, "getindex"))
        return literal_cause(site);
    const struct syntax *masked = site_find(site, is_masked_read);
    if (masked && site_is(site, "materialize") && site_passes(site, "BitArray"))
        return mask_cause(site, masked);
    if (site_is(site, "map filter _array_for " COLLECTING) &&
        !site_is(site, "push! _push! empty") && site_makes_own_array(site, COLLECTING " copyto!"))
        return collection_cause(site);
    for (size_t i = 0; i < G_N_ELEMENTS(makers); i++)
        if (site_is(site, makers[i].functions))
            return result_cause(site, makers[i].remedy);
    if (site_passes(site, "reducedim_init") &&
        site_is(site, "sum prod maximum minimum any all count"))
        return result_cause(site, NULL);
    if (site_is(site, "reshape vec"))
        return cause_new("a reshaped array's header",
                         subject_of(site_find_call(site, site->operation)),
                         "the elements are shared, but the array that describes them is new",
                         "reshape once, or reshape a `view`, which needs no header on the heap");
    if (site_is(site, "zeros ones fill falses trues similar rand randn Array BitArray") &&
        site_makes_own_array(site, "fill"))
        return request_cause(site);
    return NULL;
}
