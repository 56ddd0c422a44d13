/* Why NumPy allocates. Its C functions name the operation, and the Python line names the operands.
 * NumPy keeps freed blocks of less than 1 KiB for itself, so small arrays are seldom seen at all.
 */
#include "base/intern.h"
#include "causes/causes.h"
#include "causes/library_call.h"
#include "causes/python/arrays.h"

#define UFUNCS                                                                                     \
    "abs|absolute|sqrt|square|exp|expm1|log|log1p|log2|log10|sin|cos|tan|tanh|negative|floor|"     \
    "ceil|"                                                                                        \
    "rint|sign|reciprocal"

/* The interpreter's own functions may stand between NumPy's Python and its C. */
static bool is_inside(const struct frame *frame) {
    return !(frame->traits & FRAME_SCRIPT && frame->file && frame->line) ||
           patterns_match("*-packages/numpy/*|<__array_function__*", frame->file);
}

static bool is_numpy(const struct frame *frame) {
    return patterns_match("*/_multiarray_umath*|*-packages/numpy/*.py", frame->module) ||
           patterns_match("*-packages/numpy/*.py", frame->file);
}

/* Returns the call into NumPy without the frames that only dispatch it. It has no frames unless a
 * line of Python called NumPy itself. */
static struct library_call numpy_call_of(const struct evidence *evidence) {
    struct library_call call = library_call_of(evidence, is_inside);
    while (call.count &&
           (call.frames[0]->traits & FRAME_HOST ||
            library_call_is(call, "dispatcher_vectorcall|array_implement_*|_wrapfunc"))) {
        call.frames++;
        call.count--;
    }
    if (!call.caller || !call.count || !is_numpy(call.frames[0]))
        call.count = 0;
    return call;
}

/* ---- Arithmetic ---- */

/* True if the stack could be that of this term. A function, a comparison and some other operators
 * leave no frame but the ufunc's own. */
static bool may_be(const struct term *term, const char *entry) {
    static const char *const named[][2] = {{"+", "array_add"},
                                           {"-", "array_subtract"},
                                           {"*", "array_multiply"},
                                           {"/", "array_true_divide"}};
    if (strcmp(entry, "array_where") == 0)
        return term->kind == TERM_CALL && patterns_match("where", term->name);
    if (strcmp(entry, "array_matrixproduct") == 0 || strcmp(entry, "array_dot") == 0)
        return term->kind == TERM_CALL && patterns_match("dot", term->name);
    bool is_binary = term->kind == TERM_OPERATOR && term->left;
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        bool has_sign = is_binary && strcmp(term->name, named[i][0]) == 0;
        if (has_sign || strcmp(entry, named[i][1]) == 0)
            return has_sign &&
                   (strcmp(entry, named[i][1]) == 0 || !g_str_has_prefix(entry, "array_"));
    }
    return term->kind == TERM_OPERATOR ||
           (term->kind == TERM_CALL && !g_str_has_prefix(entry, "array_") &&
            (term_is_numpy_call(term) || !term->left) &&
            !patterns_match("sum|mean|min|max|any|all|dot|where|float|int|len", term->name));
}

static bool is_unary_ufunc(const struct term *term) {
    return term_is_numpy_call(term) && patterns_match(UFUNCS, term->name) && term->right &&
           term->right->text == term->inside;
}

static bool is_arithmetic(const struct term *term) {
    return term && (is_unary_ufunc(term) || (term->kind == TERM_OPERATOR && term->left &&
                                             term->right && strchr("+-*/", *term->name)));
}

/* Writes the term as steps that each work in place on `target`, after a first that makes it. */
static const char *steps_for(const struct term *term, const char *target) {
    const struct term *first = is_unary_ufunc(term) ? term->right : term->left;
    if (!is_arithmetic(term) || !is_arithmetic(first))
        return intern_printf("%s = %s", target, term->text);
    if (is_unary_ufunc(term))
        return intern_printf("%s; %s.%s(%s, out=%s)", steps_for(first, target), term->left->text,
                             term->name, target, target);
    return intern_printf("%s; %s %s= %s", steps_for(first, target), target, term->name,
                         term->right->text);
}

static const char *temporary_remedy(const struct array_site *site) {
    const struct statement *statement = &site->statement;
    const struct term *value = statement->terms;
    if (statement->is_whole && !statement->is_update &&
        code_match(statement->target, "^\\w+$").whole &&
        !code_match(value->text, code_pattern_for(statement->target)).whole) {
        const char *steps = steps_for(value, statement->target);
        if (strchr(steps, ';'))
            return array_edit(site, statement->text, steps,
                              "each step has the result's shape and dtype");
    }
    return "compute in place, with `+=`, `*=` and `out=` on an array that is kept; or fuse the "
           "expression with Numba or numexpr";
}

static const struct cause *ufunc_cause(struct array_site *site, const char *entry) {
    const struct statement *statement = &site->statement;
    const struct term *only = NULL;
    size_t candidates = 0;
    bool may_be_result = false;
    for (const struct term *term = statement->terms; term < statement->terms + statement->count;
         term++) {
        if (!may_be(term, entry))
            continue;
        only = candidates++ ? NULL : term;
        /* What is stored into a subscript is copied there, and so is a temporary. */
        may_be_result |= !term->outer && statement->is_whole && !statement->is_update &&
                         !(statement->target && g_str_has_suffix(statement->target, "]") &&
                           strchr(statement->target, ':'));
    }
    if (only && term_is_condition(only))
        return cause_new(
            "a mask", only->text,
            intern_printf("`%s` makes an array with a byte for each element", only->text),
            "compute it once if it does not change, or into an array that is kept, "
            "as with `np.greater(a, b, out=mask)`");
    const struct cause *update = may_be_result ? array_update_cause(site) : NULL;
    if (update && only)
        return update;
    if (!candidates || (may_be_result && only))
        return cause_new(
            "an array operation's result", candidates ? statement->target : NULL,
            intern_printf("%s makes a new array for its result",
                          code_or(only ? only->text : NULL, "the operation")),
            site->evidence->counts->allocations > 1 && strcmp(entry, "array_where") != 0
                ? "give the function an array that is kept, as `out=`, if each result is "
                  "dropped before the next"
                : NULL);
    const char *whole = statement->terms->text;
    const char *subject = code_match(statement->target, "^[\\w.]+$").whole;
    subject = subject ? subject : only ? only->text : whole;
    return cause_new(
        "a temporary array", subject,
        intern_printf("each operation in `%s` makes a whole array, which only the next step reads",
                      whole),
        temporary_remedy(site), may_be_result);
}

/* ---- Indexing ---- */

/* Returns the only subscript that could copy, or NULL. Numbers and slices give views. */
static const struct term *copying_subscript(const struct array_site *site, bool needs_mask) {
    const struct statement *statement = &site->statement;
    const struct term *found = NULL;
    for (const struct term *term = statement->terms; term < statement->terms + statement->count;
         term++) {
        if (term->kind != TERM_SUBSCRIPT || (needs_mask && !array_is_masked(site, term)) ||
            code_match(term->inside, "^(?:\\s*(?:-?\\d+|\\.\\.\\.|None|np\\.newaxis|[^,\\[\\]()]*:["
                                     "^,\\[\\]()]*)\\s*(?:,|$))+$")
                .whole)
            continue;
        if (found && found->text != term->text)
            return NULL;
        found = term;
    }
    return found;
}

static const struct cause *subscript_cause(const struct array_site *site,
                                           struct library_call call) {
    const struct term *subscript = copying_subscript(site, false);
    if (library_call_find(call, "array_boolean_subscript"))
        return array_mask_cause(site, subscript ? subscript : copying_subscript(site, true));
    return subscript && array_is_masked(site, subscript) ? array_mask_cause(site, subscript)
                                                         : array_gather_cause(site, subscript);
}

/* ---- The family ---- */

static const struct cause *data_cause(struct array_site *site, struct library_call call) {
    static const char *const copiers[][2] = {
        {"array_astype|astype", "astype"},
        {"array_copy|array_copy_keeporder|copy", "copy"},
        {"array_flatten", "flatten"},
        {"array_reshape|reshape", "reshape"},
        {"array_ravel|ravel", "ravel"},
        {"array_ascontiguousarray", "ascontiguousarray"},
        {"array_asfortranarray", "asfortranarray"},
        {"sort", "sort"},
    };
    if (library_call_is(call, "array_subscript"))
        return subscript_cause(site, call);
    if (library_call_is(call, "array_take|take")) {
        const struct term *array =
            term_operand(statement_only(&site->statement, TERM_CALL, "take"));
        return cause_new("fancy indexing", array ? array->text : NULL,
                         "`take` copies the elements that it picks",
                         "give it an array that is kept, with `out=` and `mode=\"clip\"`");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(copiers); i++)
        if (library_call_is(call, copiers[i][0]) && !library_call_find(call, "PyArray_FromAny*"))
            return array_copy_cause(site, copiers[i][1]);
    if (library_call_is(call, "array_array|array_asarray|array_asanyarray") &&
        library_call_find(call, "PyArray_NewCopy|PyArray_FromArray"))
        return array_copy_cause(site, code_method(call.frames[0]) + strlen("array_"));
    if (library_call_is(call,
                        "array_zeros|array_empty*|array_arange|ones|full|*_like|eye|linspace"))
        return array_scratch_cause(site);
    /* A reduction's stack has other frames before the ufunc's. */
    bool is_ufunc =
        library_call_is(call, "ufunc_generic_*|array_where|array_matrixproduct|array_dot") ||
        (call.count > 1 && library_call_is(call, "array_*") &&
         !library_call_is(call, "array_inplace_*") &&
         patterns_match("ufunc_generic_*|PyArray_Generic*Function|fast_scalar_power",
                        code_method(call.frames[1])));
    return is_ufunc ? ufunc_cause(site, code_method(call.frames[0])) : NULL;
}

static const struct cause *find_cause(const struct evidence *evidence, struct library_call call) {
    if (library_call_find(call, "npyiter_allocate_buffers"))
        return cause_new("a ufunc's buffer", NULL,
                         "NumPy passes an operand through a small buffer if it must be cast, or is "
                         "broadcast, or is not contiguous",
                         "if the operands' dtypes differ, give them one");
    if (!library_call_find(call, "PyDataMem_*NEW*")) {
        struct library_call last = {NULL, call.frames + call.count - 1, 1};
        if (!library_call_is(last,
                             "NpyIter_*|PyArray_IterNew|PyArray_MapIterNew|PyArray_NewFromDescr*|"
                             "PyArray_IntpConverter|npy_alloc_cache_dim|PyArray_ConcatenateInto"))
            return NULL;
        return cause_new("NumPy's bookkeeping", NULL,
                         "each call allocates an iterator or a shape, whatever the array's size",
                         "make fewer calls, each on a larger array");
    }
    struct array_site site;
    array_site_init(&site, evidence, call.caller, false);
    return data_cause(&site, call);
}

/* The user cannot edit a package's line, so the subject is the function that the user called. */
static const struct cause *inside_package(const struct evidence *evidence,
                                          const struct frame *caller, const struct cause *cause) {
    const char *package = code_match(caller->file, "-packages/(\\w+)").group[0];
    const char *called = NULL;
    for (size_t i = 0; !called && i < evidence->count; i++)
        if (evidence->frames[i]->traits & FRAME_SCRIPT &&
            !strstr(code_method(evidence->frames[i]), "wrapper"))
            called = evidence->frames[i]->name;
    return cause_new(
        cause->name, called,
        intern_printf("it is made inside %s, as at %s, where %s", code_or(called, "a package"),
                      code_place(caller, caller->line), cause->reason),
        package ? intern_printf("the line is %s's own; `--own %s` shows what to change there",
                                package, package)
                : NULL,
        cause->is_likely);
}

const struct cause *numpy_cause(const struct evidence *evidence) {
    if (!evidence->charged || !(evidence->charged->traits & FRAME_SCRIPT))
        return NULL;
    struct library_call call = numpy_call_of(evidence);
    if (!call.count)
        return NULL;
    /* pandas joins its tables with NumPy too, so the user's own line is asked first. */
    if (library_call_find(call, "PyDataMem_*NEW*")) {
        struct array_site site;
        array_site_init(&site, evidence, evidence->charged, false);
        const struct cause *joined = call.caller != evidence->charged ||
                                             library_call_find(call, "PyArray_Concatenate*|insert")
                                         ? array_join_cause(&site)
                                         : NULL;
        if (joined)
            return joined;
    }
    const struct cause *cause = find_cause(evidence, call);
    return cause && call.caller != evidence->charged ? inside_package(evidence, call.caller, cause)
                                                     : cause;
}
