#include "mapping/typed_matcher.h"

#include <string.h>

#include "base/intern.h"
#include "base/patterns.h"
#include "typed/function.h"

/* How well a statement explains a call. Less than LIKELY counts only at the call's own place. */
enum { NOT_AT_ALL = 0, POSSIBLY = 1, PERHAPS = 4, LIKELY = 8, CLEARLY = 12 };

static bool has_inexact_operand(const struct typed_statement *statement, size_t count) {
    for (size_t i = 0; i < MIN(count, statement->operand_count); i++)
        if (!typed_type_is_exact(statement->operands[i].type))
            return true;
    return false;
}

const struct call_rule *typed_call_rule(const struct typed_statement *statement) {
    const char *name = statement->callee;
    if (statement->kind != TYPED_BUILTIN || !name)
        return runtimes_call(statement->kind == TYPED_FOREIGN_CALL ? name : NULL);
    /* Julia compiles these builtins inline if it knows the types. */
    bool is_inline = strcmp(name, "tuple") == 0
                         ? statement->type->flags & (TYPED_CONCRETE | TYPED_UNKNOWN)
                         : patterns_match("getfield|arrayref|memoryrefget", name) &&
                               !has_inexact_operand(statement, 1);
    return runtimes_call(is_inline || strcmp(name, "throw") == 0 ? NULL
                                                                 : intern_printf("jl_f_%s", name));
}

/* 2 if `name` is the type's name, 1 if it is the same but for modules and parameters, or else 0.
 * The names of allocated types abbreviate less than typed code does. */
static int likeness(const struct typed_type *type, const char *name) {
    if (!name || type->flags & (TYPED_UNION | TYPED_SINGLETON))
        return 0;
    if (strcmp(type->name, name) == 0)
        return 2;
    size_t length = strcspn(name, "{");
    const char *dot = memrchr(name, '.', length), *bare = dot ? dot + 1 : name;
    g_autofree char *head = g_strndup(bare, length - (size_t)(bare - name));
    g_autofree char *quoted = g_strdup_printf("var\"%s\"", type->bare_name);
    return strcmp(head, type->bare_name) == 0 || strcmp(head, quoted) == 0 ||
           strncmp(type->name, name, length + 1) == 0;
}

/* An immutable value has no object of its own until it is stored or passed as one. */
static int boxing_likeness(const struct typed_operand *operand, const char *name) {
    const struct typed_type *type = operand->type;
    if (operand->kind != OPERAND_RESULT && operand->kind != OPERAND_ARGUMENT)
        return 0;
    int best =
        type->flags & TYPED_CONCRETE && !(type->flags & TYPED_MUTABLE) ? likeness(type, name) : 0;
    for (size_t i = 0; type->flags & TYPED_UNION && i < type->parameter_count; i++)
        if (type->parameters[i]->flags & TYPED_BITS)
            best = MAX(best, likeness(type->parameters[i], name));
    return best;
}

static bool can_box(const struct typed_statement *statement) {
    switch (statement->kind) {
    case TYPED_PHI:
    case TYPED_PI:
        return !(statement->type->flags & TYPED_CONCRETE);
    case TYPED_NEW:
        return !(statement->type->flags & TYPED_BITS);
    case TYPED_BUILTIN:
        return patterns_match("*!|arrayset|throw*|typeassert|apply_type|ifelse|svec|finalizer|"
                              "compilerbarrier|_*|invoke*",
                              statement->callee) ||
               (patterns_match("tuple|getfield", statement->callee) &&
                !(statement->type->flags & TYPED_CONCRETE));
    case TYPED_OTHER:
        return !statement->jump;
    default:
        return true;
    }
}

const struct typed_operand *typed_boxed_operand(const struct typed_statement *statement,
                                                const char *type) {
    const struct typed_operand *best = NULL;
    int best_likeness = 0;
    /* A dynamic call passes its function as an object too. A store's value follows its indices. */
    size_t count =
        statement->operand_count + (statement->kind == TYPED_DYNAMIC_CALL && statement->called);
    for (size_t i = 0; can_box(statement) && i < count; i++) {
        const struct typed_operand *operand =
            i < statement->operand_count ? &statement->operands[i] : statement->called;
        bool is_index = g_strcmp0(statement->callee, "arrayset") == 0 && i != 2;
        int each = is_index ? 0 : boxing_likeness(operand, type);
        if (each > best_likeness) {
            best = operand;
            best_likeness = each;
        }
    }
    return best;
}

/* For a call that went on to a function, which allocated. */
static int score_call(struct typed_code *code, const struct typed_statement *statement,
                      const struct call *call) {
    const char *name = call_target_name(call->target);
    bool is_direct = call->callee == call->target && !(call->target->traits & FRAME_WRAPPER);
    bool has_name = name && statement->callee == name;
    switch (statement->kind) {
    case TYPED_INVOKE:
        if (typed_place_of(statement->target_method, NULL, 0).function != name && !has_name)
            return POSSIBLY;
        const struct typed_function *target = typed_target_of(code, statement);
        return LIKELY + is_direct + 2 * (target && target == typed_function_of(code, call->target));
    case TYPED_DYNAMIC_CALL:
        return has_name ? LIKELY + !is_direct
               : !statement->callee || g_str_equal(statement->callee, "kwcall")
                   ? PERHAPS + 1
                   : PERHAPS - 2 * is_direct;
    case TYPED_FOREIGN_CALL:
        return has_name ? CLEARLY : POSSIBLY + is_direct;
    case TYPED_BUILTIN:
        return typed_call_rule(statement)->kind == CALL_DISPATCHES ? PERHAPS + 1 : NOT_AT_ALL;
    default:
        return g_strcmp0(statement->callee, "invoke_modify") == 0 ? POSSIBLY : NOT_AT_ALL;
    }
}

/* True if `symbol` is the function of Julia's runtime that the statement is compiled to. */
static bool is_compiled_to(const struct typed_statement *statement, const char *symbol) {
    if (!symbol || !statement->callee)
        return false;
    if (statement->kind == TYPED_FOREIGN_CALL)
        return strcmp(symbol + g_str_has_prefix(symbol, "ijl_"), statement->callee) == 0;
    size_t length = strcspn(statement->callee, "!");
    return statement->kind == TYPED_BUILTIN && g_str_has_prefix(symbol, "jl_f_") &&
           strlen(symbol) == strlen("jl_f_") + length &&
           strncmp(symbol + strlen("jl_f_"), statement->callee, length) == 0;
}

/* For a call of an allocator, or of a function in Julia's runtime that allocated. */
static int score_allocation(const struct typed_statement *statement, const struct call *call,
                            const char *type) {
    const char *symbol = call->callee ? call->callee->symbol : NULL;
    bool is_call = statement->kind == TYPED_DYNAMIC_CALL || statement->kind == TYPED_INVOKE;
    int result = likeness(statement->type, type);
    if (is_compiled_to(statement, symbol))
        return CLEARLY + result;
    if (symbol &&
        (runtimes_call(symbol)->kind == CALL_DISPATCHES || g_str_has_prefix(symbol, "jl_f_")))
        return is_call ? LIKELY + (statement->kind == TYPED_DYNAMIC_CALL) + result : NOT_AT_ALL;
    enum call_kind kind = typed_call_rule(statement)->kind;
    bool makes_object =
        kind == CALL_ALLOCATES ||
        (statement->kind == TYPED_NEW &&
         (statement->type->flags & (TYPED_CONCRETE | TYPED_MUTABLE)) != TYPED_CONCRETE);
    if (makes_object && result)
        return CLEARLY + result;
    const struct typed_operand *boxed = typed_boxed_operand(statement, type);
    if (boxed)
        return LIKELY + boxing_likeness(boxed, type) + (statement->kind == TYPED_DYNAMIC_CALL);
    if (makes_object || kind == CALL_MAY_ALLOCATE)
        return PERHAPS + makes_object;
    /* A value that is read from an array or a field may be copied into a box. */
    if (result && statement->kind != TYPED_PHI && statement->kind != TYPED_PI)
        return PERHAPS;
    return is_call || statement->kind == TYPED_FOREIGN_CALL ? POSSIBLY : NOT_AT_ALL;
}

/* Each statement's fit to the call's place. A phi's inputs are boxed at the ends of the blocks that
 * lead to it, so it has their places too. */
static unsigned *fits_of(const struct typed_function *function, const struct call *call) {
    size_t count = function->statement_count;
    unsigned *fits = g_new0(unsigned, count + 1);
    g_autofree unsigned *into_block = g_new0(unsigned, count + 2);
    const struct typed_statement *all = function->statements;
    for (size_t i = 0; i < count; i++) {
        fits[i] = typed_statement_fit(&all[i], call->frames, call->count);
        uint32_t jumped = all[i].jump ? all[all[i].jump - 1].block : 0;
        into_block[jumped] = MAX(into_block[jumped], fits[i]);
        if (i + 1 < count && all[i + 1].block != all[i].block && !all[i].always_jumps)
            into_block[all[i + 1].block] = MAX(into_block[all[i + 1].block], fits[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (all[i].kind == TYPED_PHI)
            fits[i] = MAX(fits[i], into_block[all[i].block]);
    return fits;
}

GPtrArray *typed_match(struct typed_code *code, const struct typed_function *function,
                       const struct call *call, const char *type) {
    g_autofree unsigned *fits = fits_of(function, call);
    unsigned best_fit = 0;
    for (size_t i = 0; i < function->statement_count; i++)
        best_fit = MAX(best_fit, fits[i]);
    GPtrArray *found = g_ptr_array_new();
    uint64_t best = 1;
    for (size_t i = 0; i < function->statement_count; i++) {
        const struct typed_statement *statement = &function->statements[i];
        if (best_fit && !fits[i])
            continue;
        int score = call->target ? score_call(code, statement, call)
                                 : score_allocation(statement, call, type);
        if (score == NOT_AT_ALL || (score < LIKELY && (!best_fit || fits[i] < best_fit)))
            continue;
        /* The place comes first, unless nothing there is more than possible. */
        uint64_t rank =
            (uint64_t)(score >= PERHAPS) << 48 | (uint64_t)fits[i] << 8 | (unsigned)score;
        if (rank > best)
            g_ptr_array_set_size(found, 0);
        if (rank >= best)
            g_ptr_array_add(found, (gpointer)statement);
        best = MAX(best, rank);
    }
    return found;
}
