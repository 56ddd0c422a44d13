/* Finds the statement of typed code that made Julia box a value, and from there its origin. */
#include "causes/julia/boxes.h"
#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/definitions.h"
#include "causes/julia/lost_types.h"
#include "runtimes/julia_calls.h"
#include "runtimes/runtimes.h"

struct search {
    const struct evidence *evidence;
    struct activation activation;
    const char *type; /* the head of the allocated type's name */
    struct origin origin;
    const struct typed_statement *dynamic_call; /* the first one that is to blame */
};

static void consider(struct search *search, struct origin origin) {
    struct origin *best = &search->origin;
    if (!best->kind || (origin.file && !best->file))
        *best = origin;
    else if (origin.file && (origin.kind != best->kind || origin.name != best->name ||
                             origin.field_number != best->field_number))
        best->is_likely = true;
}

static bool is_dynamic(const struct typed_statement *statement) {
    return statement->kind == TYPED_DYNAMIC_CALL ||
           statement_is(statement, "_apply_iterate|_call_latest|invokelatest");
}

static void blame_inputs(struct search *search, const struct typed_statement *statement) {
    if (!search->dynamic_call && is_dynamic(statement))
        search->dynamic_call = statement;
    consider(search, origin_of_inputs(search->evidence, search->activation, statement));
}

/* An entry wrapper boxed the result of a call. */
static void search_calls(struct search *search, const GPtrArray *statements) {
    const char *callee = runtimes_callee_name(search->evidence->wrapper->symbol);
    for (int takes_any = 0; takes_any <= 1 && !search->dynamic_call; takes_any++) {
        for (guint i = 0; i < statements->len; i++) {
            const struct typed_statement *statement = statements->pdata[i];
            if (is_dynamic(statement) && (takes_any || statement->callee == callee))
                blame_inputs(search, statement);
        }
    }
}

/* The runtime did work that compiled code does itself when it knows the types. */
static void search_builtins(struct search *search, const GPtrArray *statements) {
    for (guint i = 0; i < statements->len; i++) {
        const struct typed_statement *statement = statements->pdata[i];
        if (is_dynamic(statement) ||
            (!typed_type_is_exact(statement->type) &&
             (statement->kind == TYPED_NEW || statement->kind == TYPED_BUILTIN)))
            blame_inputs(search, statement);
    }
}

static bool may_be_boxed(const struct search *search, const struct typed_type *type) {
    for (size_t i = 0; type->flags & TYPED_UNION && i < type->parameter_count; i++)
        if (may_be_boxed(search, type->parameters[i]))
            return true;
    return (type->flags & (TYPED_CONCRETE | TYPED_MUTABLE)) == TYPED_CONCRETE &&
           type_head(type->name) == search->type;
}

/* Returns the index of the first operand from `from` on that has the allocated type, or the count
 * of operands. A literal is boxed once and for all. */
static size_t boxed_operand(const struct search *search, const struct typed_statement *statement,
                            size_t from) {
    while (from < statement->operand_count &&
           (statement->operands[from].kind > OPERAND_ARGUMENT ||
            !may_be_boxed(search, statement->operands[from].type)))
        from++;
    return from;
}

static bool can_box_into(const struct typed_statement *statement, size_t index) {
    if (statement_is(statement, "memoryrefset!|arrayset")) {
        size_t storage = statement_is(statement, "arrayset");
        return index == storage + 1 && type_holds_inexact(statement->operands[storage].type);
    }
    if (statement->kind == TYPED_RETURN)
        return !typed_type_is_exact(statement->function->return_type);
    return statement->kind == TYPED_INVOKE || statement->kind == TYPED_NEW ||
           statement_assigns_global(statement) ||
           (index == 2 && statement_is(statement, "setfield!|setglobal!"));
}

static void search_users(struct search *search, const GPtrArray *statements, bool takes_stores) {
    for (guint i = 0; i < statements->len; i++) {
        const struct typed_statement *statement = statements->pdata[i];
        for (size_t n = 0; (n = boxed_operand(search, statement, n)) < statement->operand_count;
             n++) {
            bool reads_any_field =
                statement_is(statement, "getfield") && !typed_type_is_exact(statement->type) &&
                statement->operand_count > 1 && statement->operands[1].kind == OPERAND_RESULT;
            if (!takes_stores && (is_dynamic(statement) || reads_any_field))
                blame_inputs(search, statement);
            else if (takes_stores && can_box_into(statement, n))
                consider(search,
                         origin_of_store(search->evidence, search->activation, statement, n));
        }
    }
}

/* A value is boxed on its way into a φ node at whichever line comes last, so any may be to blame.
 */
static void search_meetings(struct search *search) {
    const struct typed_function *function = search->activation.function;
    for (size_t i = 0; function && i < function->statement_count; i++) {
        const struct typed_statement *phi = &function->statements[i];
        if (phi->kind == TYPED_PHI && !typed_type_is_exact(phi->type) &&
            !type_is_split(phi->type) && boxed_operand(search, phi, 0) < phi->operand_count)
            blame_inputs(search, phi);
    }
}

static bool is_runtimes_work(const struct evidence *evidence) {
    return evidence->entry &&
           patterns_match("jl_f_*|do_apply|ijl_apply_generic|_jl_invoke|ijl_apply_type*|"
                          "ijl_new_struct*|ijl_get_nth_field*|jl_intrinsic*",
                          evidence->entry->name);
}

static struct search search_origin(const struct evidence *evidence) {
    struct search search = {evidence, activation_before(evidence, evidence->depth),
                            type_head(evidence->type)};
    g_autoptr(GPtrArray) statements = activation_statements(evidence, search.activation);
    if (g_strcmp0(evidence->type, "Core.Box") == 0) {
        for (guint i = 0; i < statements->len; i++) {
            const struct typed_statement *statement = statements->pdata[i];
            if (statement->kind == TYPED_NEW && statement->type->name == evidence->type)
                consider(&search, origin_of_box(statement));
        }
        search.origin.kind = ORIGIN_CAPTURE;
    } else if (evidence->wrapper) {
        search_calls(&search, statements);
    } else if (is_runtimes_work(evidence)) {
        if (patterns_match("jl_f_tuple", evidence->entry->name))
            consider(&search, origin_of_rest(search.activation.function));
        if (!search.origin.kind)
            search_builtins(&search, statements);
    } else if (search.type) {
        search_users(&search, statements, false);
        if (!search.dynamic_call)
            search_users(&search, statements, true);
        if (!search.dynamic_call && !search.origin.kind)
            search_meetings(&search);
    }
    return search;
}

/* Keywords from a dictionary are made into a NamedTuple by Base's `merge`, which allocates much. */
static struct origin keywords_on_stack(const struct evidence *evidence) {
    for (size_t i = 1; i < evidence->depth; i++) {
        const struct frame *frame = evidence->stack[i], *caller = evidence->stack[i - 1];
        if (!patterns_match("merge", frame->name) ||
            !patterns_match("namedtuple.jl", frame->file) || frame->inlined ||
            julia_file_is_builtin(caller->file))
            continue;
        struct source_match splat = definition_on_line(
            evidence, caller->file, caller->line, "\\([^()]*;[^()]*?([\\w.]*\\w)\\.\\.\\.", NULL);
        if (splat.file)
            return (struct origin){ORIGIN_KEYWORDS, splat.groups[1], .file = caller->file,
                                   .line = caller->line};
    }
    return (struct origin){0};
}

/* A library's function that takes any number of arguments boxes them again. If the user's line
 * splatted them, that is the cause. */
static struct origin splat_on_stack(const struct evidence *evidence, struct activation activation) {
    while (activation.innermost && julia_file_is_builtin(evidence->stack[activation.index]->file))
        activation = activation_before(evidence, activation.index);
    g_autoptr(GPtrArray) statements = activation_statements(evidence, activation);
    for (guint i = 0; i < statements->len; i++)
        if (statement_is(statements->pdata[i], "_apply_iterate"))
            return origin_of_inputs(evidence, activation, statements->pdata[i]);
    return (struct origin){0};
}

const struct cause *julia_own_box_cause(const struct evidence *evidence) {
    struct origin origin = keywords_on_stack(evidence);
    if (origin.kind)
        return lost_type_cause(evidence, origin);
    struct search search = search_origin(evidence);
    origin = search.origin;
    if (!origin.file && (origin.kind == ORIGIN_ARGUMENT || origin.kind == ORIGIN_SPLAT))
        origin = splat_on_stack(evidence, search.activation);
    /* For these two, the text of the line may show a more telling cause. */
    if (origin.kind == ORIGIN_VARIABLE || origin.kind == ORIGIN_TUPLE_INDEX)
        return NULL;
    return origin.file || origin.kind == ORIGIN_CAPTURE ? lost_type_cause(evidence, origin) : NULL;
}

static const struct cause *top_level_cause(const struct evidence *evidence) {
    if (evidence->wrapper) {
        const char *callee = runtimes_callee_name(evidence->wrapper->symbol);
        return cause_new("a result boxed for top-level code", callee,
                         intern_printf("top-level code calls `%s` dynamically, so its result is "
                                       "boxed; a call from another function needs no box",
                                       callee),
                         "move this line into a function");
    }
    return cause_new("top-level code", NULL,
                     "Julia interprets top-level code, or compiles it without knowing the types of "
                     "globals, so its values are boxed",
                     "move this line into a function");
}

static const struct cause *untraced_cause(const struct search *search) {
    const struct evidence *evidence = search->evidence;
    const struct frame *frame = search->activation.innermost;
    const char *callee = evidence->wrapper      ? runtimes_callee_name(evidence->wrapper->symbol)
                         : search->dynamic_call ? search->dynamic_call->callee
                                                : NULL;
    const char *remedy = !frame || julia_file_is_builtin(frame->file) ? NULL
                         : search->activation.function
                             ? "make the types of the call's arguments known, as with `x::T`"
                             : "to see where the type is lost, " JULIA_GET_TYPED_CODE;
    if (evidence->wrapper)
        return cause_new("a result boxed for dynamic dispatch", callee,
                         intern_printf("the method of `%s` is chosen at run time", callee), remedy);
    if (evidence->entry && patterns_match("jl_f__apply_iterate|do_apply", evidence->entry->name))
        return lost_type_cause(evidence,
                               (struct origin){ORIGIN_SPLAT, .line = frame ? frame->line : 0,
                                               .file = remedy ? frame->file : NULL});
    /* An immutable value is on the heap only if it is boxed. */
    bool is_box =
        search->dynamic_call || patterns_match(JULIA_PRIMITIVE_TYPES, evidence->type) ||
        patterns_match("Tuple|NamedTuple|Pair|Complex*|SubString|SubArray|*Range", search->type) ||
        (evidence->entry && patterns_match("ijl_box_*", evidence->entry->name));
    return is_box
               ? cause_new("a value boxed for a dynamic call or an untyped place", callee,
                           callee
                               ? intern_printf("the method of `%s` is chosen at run time", callee)
                               : NULL,
                           remedy)
               : NULL;
}

const struct cause *julia_other_box_cause(const struct evidence *evidence) {
    struct search search = search_origin(evidence);
    const struct frame *frame = search.activation.innermost;
    if (search.origin.kind)
        return lost_type_cause(evidence, search.origin);
    const struct cause *cause = untraced_cause(&search);
    bool is_top_level =
        frame && patterns_match("top-level scope", evidence->stack[search.activation.index]->name);
    bool is_interpreted = is_top_level && !frame->symbol;
    return is_interpreted || (is_top_level && cause) ? top_level_cause(evidence) : cause;
}
