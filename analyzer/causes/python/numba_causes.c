/* Why Numba's functions allocate. Numba compiles indexing, copies and array expressions into the
 * user's own function, with no frame of theirs, so those are told by what the line contains. */
#include "base/intern.h"
#include "base/numbers.h"
#include "causes/causes.h"
#include "causes/library_call.h"
#include "causes/python/arrays.h"

#define REDUCTIONS                                                                                 \
    "sum|prod|mean|min|max|std|var|any|all|argmin|argmax|median|dot|norm|len|int|float"

/* ---- Lists, sets and dictionaries ---- */

static const struct cause *grown(const struct evidence *evidence, const char *name,
                                 const char *remedy) {
    const char *subject =
        code_match_at(code_line(evidence, evidence->charged), 0,
                      "(?|(" CODE_PLACE
                      "?)\\.(?:append|extend|insert|add|update)\\(|^\\s*(" CODE_PLACE
                      "?)(?:\\[.*\\]\\s*[-+]?=(?!=)|\\s*=\\s*\\[.*\\bfor\\b))")
            .group[0];
    return cause_new(name, subject,
                     intern_printf("%s gets a new block each time that it is full, up to %s",
                                   code_or(subject, "it"),
                                   format_bytes(evidence->sizes->greatest).text),
                     remedy);
}

static const struct cause *container_cause(const struct evidence *evidence,
                                           struct library_call call) {
    if (library_call_find(call, "numba_dict_resize"))
        return grown(evidence, "a hash table's growth",
                     "make it with `Dict.empty(key_type, value_type, n_keys=n)`");
    if (library_call_find(call, "numba_list_resize"))
        return grown(evidence, "a list's or set's growth",
                     "make it with `List.empty_list(item_type, allocated=n)`, or fill an array");
    if (g_strcmp0(evidence->type, "reallocation") == 0 ||
        library_call_is(call, "NRT_MemInfo_varsize_alloc"))
        return grown(evidence, "a list's or set's growth",
                     "fill an array from `np.empty`, large enough for all, and keep a count");
    return NULL;
}

/* ---- What the line shows ---- */

static bool is_loop_variable(const struct array_site *site, const char *name) {
    struct match found;
    return code_above(
        site->evidence, site->frame,
        intern_printf("^\\s*for\\b.*%s.*\\bin\\s+(?:\\w+\\.)?p?range\\(", code_pattern_for(name)),
        &found);
}

/* False if the term is plainly one number. True means that it may be an array. */
static bool may_be_array(const struct array_site *site, const struct term *term) {
    if (!term)
        return false;
    switch (term->kind) {
    case TERM_OPERATOR:
        return may_be_array(site, term->left) || may_be_array(site, term->right);
    case TERM_CALL:
        return !patterns_match(REDUCTIONS, term->name) || strstr(term->inside, "axis");
    case TERM_SUBSCRIPT:
        return !patterns_match("*.shape", term->left ? term->left->text : NULL) &&
               (strchr(term->inside, ':') || may_be_array(site, term->right));
    default:
        return !code_match(term->text, "^-?[\\d.]|\\.(?:size|ndim|pi)$|:").whole &&
               !is_loop_variable(site, term->text);
    }
}

/* The terms of a line that could have allocated without a frame, by kind. */
struct suspects {
    const struct term *copy, *mask, *gather, *expression;
};

static bool is_in_subscript(const struct term *term) {
    while (term->outer && term->outer->kind == TERM_OPERATOR)
        term = term->outer;
    return term->outer && term->outer->kind == TERM_SUBSCRIPT && term->outer->left != term;
}

static struct suspects suspects_of(const struct array_site *site) {
    const struct statement *statement = &site->statement;
    struct suspects found = {0};
    for (const struct term *term = statement->terms + statement->count;
         term-- > statement->terms;) {
        if (term->kind == TERM_CALL && patterns_match("copy|astype", term->name))
            found.copy = term;
        else if (term->kind == TERM_SUBSCRIPT && array_is_masked(site, term))
            found.mask = term;
        else if (term->kind == TERM_SUBSCRIPT && may_be_array(site, term->right))
            found.gather = term;
        else if (term->kind == TERM_OPERATOR
                     ? !is_in_subscript(term) && may_be_array(site, term)
                     : term_is_numpy_call(term) && may_be_array(site, term) &&
                           may_be_array(site, term->right))
            found.expression = term;
    }
    return found;
}

static const struct cause *expression_cause(const struct array_site *site,
                                            const struct term *term) {
    const struct statement *statement = &site->statement;
    const struct cause *update = term->outer ? NULL : array_update_cause(site);
    if (update && !strchr(statement->target, '['))
        return update;
    bool is_result = !term->outer && statement->is_whole && !statement->is_update &&
                     !(statement->target && strchr(statement->target, '['));
    if (!is_result)
        return cause_new(
            "a temporary array", term->text,
            intern_printf("Numba computes `%s` into a new array before it is used", term->text),
            "write a loop over the elements, which Numba compiles with no array", site->is_likely);
    return cause_new("an array operation's result", statement->target,
                     intern_printf("`%s` makes a new array for its result", term->text),
                     site->evidence->counts->allocations > 1
                         ? "make the array once, and fill it in a loop over the elements"
                         : NULL,
                     site->is_likely);
}

static const struct cause *line_cause(struct array_site *site) {
    struct suspects found = suspects_of(site);
    /* A copy and a mask always allocate. The others do only if their operands are arrays. */
    site->is_likely = !!found.copy + !!found.mask + !!found.gather + !!found.expression > 1;
    if (found.copy)
        return array_copy_cause(site, found.copy->name);
    if (found.mask)
        return array_mask_cause(site, found.mask);
    site->is_likely = true;
    if (found.expression)
        return expression_cause(site, found.expression);
    return found.gather ? array_gather_cause(site, found.gather) : NULL;
}

const struct cause *numba_cause(const struct evidence *evidence) {
    struct library_call call = {evidence->charged, evidence->frames, evidence->count};
    if (library_call_find(call, "NRT_adapt_*_from_python"))
        return cause_new("unboxing an array argument", NULL,
                         "each call from Python makes a small record for each array that it passes",
                         "move the loop that calls it into a compiled function");
    const struct cause *cause = container_cause(evidence, call);
    if (cause || !evidence->charged || g_strcmp0(evidence->type, "array") != 0)
        return cause;
    struct array_site site;
    array_site_init(&site, evidence, evidence->charged, true);
    if (library_call_find(call, "*concatenate*|*np_*stack*|np_append"))
        return array_join_cause(&site);
    if (library_call_is(call, "array_flatten"))
        return array_copy_cause(&site, "flatten");
    if (library_call_is(call, "*np_sort"))
        return array_copy_cause(&site, "sort");
    if (library_call_is(call, "*numpy_copy|*np_copy"))
        return array_copy_cause(&site, "copy");
    if (library_call_is(call, "*np_zeros*|*np_ones*|*np_empty*|*np_full*|*np_array|*np_arange"))
        return array_scratch_cause(&site);
    return call.count ? NULL : line_cause(&site);
}
