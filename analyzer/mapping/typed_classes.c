#include "mapping/typed_classes.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "mapping/typed_matcher.h"

/* Invokes are followed this far. What lies deeper is unknown. */
enum { DEEPEST_CALL = 64 };

static const char *callee_of(const struct typed_statement *statement) {
    return statement->callee ? statement->callee : "a computed function";
}

static struct typed_judgement judge_new(const struct typed_type *type) {
    const char *text =
        intern_printf("new %s%s", type->name,
                      g_str_equal(type->name, "Core.Box") ? ", for a captured variable" : "");
    if (type->flags & TYPED_UNKNOWN)
        return (struct typed_judgement){
            CLASS_MAY_ALLOCATE,
            .explanation = intern_printf("%s, which is on the heap if it is mutable", text)};
    bool is_inline = (type->flags & (TYPED_CONCRETE | TYPED_MUTABLE)) == TYPED_CONCRETE;
    return is_inline ? (struct typed_judgement){0}
                     : (struct typed_judgement){CLASS_HEAP, .explanation = text};
}

static struct typed_judgement judge_runtime_call(const struct typed_statement *statement) {
    const struct call_rule *rule = typed_call_rule(statement);
    if (rule->kind == CALL_ALLOCATES || rule->kind == CALL_DISPATCHES ||
        rule->kind == CALL_MAY_ALLOCATE || (rule->kind == CALL_THROWS && rule->meaning))
        return (struct typed_judgement){rule->kind == CALL_ALLOCATES ? CLASS_HEAP
                                                                     : CLASS_MAY_ALLOCATE,
                                        rule->kind == CALL_THROWS, rule->meaning};
    /* Julia compiles its jl_string_ptr and the like to an address, with no call. */
    if (rule->kind != CALL_UNKNOWN || statement->kind != TYPED_FOREIGN_CALL ||
        patterns_match("jl_*_ptr", statement->callee))
        return (struct typed_judgement){0};
    return (struct typed_judgement){
        CLASS_UNKNOWN, .explanation = intern_printf("a foreign call of %s", callee_of(statement))};
}

/* Judges any statement but an invoke. */
static struct typed_judgement judge_alone(const struct typed_statement *statement) {
    switch (statement->kind) {
    case TYPED_NEW:
        return judge_new(statement->type);
    case TYPED_DYNAMIC_CALL:
        return (struct typed_judgement){
            CLASS_MAY_ALLOCATE,
            .explanation = intern_printf("a dynamic call of %s, which may box its arguments and "
                                         "its result",
                                         callee_of(statement))};
    case TYPED_BUILTIN:
    case TYPED_FOREIGN_CALL:
        return judge_runtime_call(statement);
    default:
        return (struct typed_judgement){0};
    }
}

/* As in IR, what may allocate outranks what does so only when throwing, and that the unknown. */
static int rank_of(struct typed_judgement judgement) {
    return judgement.class == CLASS_NONE      ? 0
           : judgement.only_throwing          ? 1
           : judgement.class == CLASS_UNKNOWN ? 2
                                              : 3;
}

static struct typed_judgement judge_unmeasured(const struct typed_mapping *mapping,
                                               const struct typed_statement *statement, int depth);

/* The judgement of the function's statement that ranks highest. */
static struct typed_judgement judge_callee(const struct typed_mapping *mapping,
                                           const struct typed_function *callee, int depth) {
    struct typed_judgement *worst = g_hash_table_lookup(mapping->reaches, callee);
    if (worst)
        return *worst;
    /* A recursive call finds this entry, and so adds nothing of its own. */
    worst = g_new0(struct typed_judgement, 1);
    g_hash_table_insert(mapping->reaches, (gpointer)callee, worst);
    for (size_t i = 0; i < callee->statement_count; i++) {
        struct typed_judgement each = judge_unmeasured(mapping, &callee->statements[i], depth + 1);
        if (rank_of(each) > rank_of(*worst))
            *worst = each;
    }
    return *worst;
}

static struct typed_judgement judge_invoke(const struct typed_mapping *mapping,
                                           const struct typed_statement *invoke, int depth) {
    const struct typed_function *callee =
        mapping->profile && depth < DEEPEST_CALL
            ? typed_target_of(mapping->profile->typed_code, invoke)
            : NULL;
    const char *name = callee_of(invoke);
    if (invoke->type->flags & TYPED_BOTTOM)
        return (struct typed_judgement){CLASS_MAY_ALLOCATE, true,
                                        intern_printf("a call of %s, which never returns", name)};
    if (!callee)
        return (struct typed_judgement){
            CLASS_UNKNOWN,
            .explanation = intern_printf("a call of %s, whose typed code is not here", name)};
    struct typed_judgement inner = judge_callee(mapping, callee, depth);
    if (inner.class != CLASS_NONE && depth == 0)
        inner.explanation = intern_printf("%s can reach: %s", name, inner.explanation);
    inner.class = inner.class == CLASS_HEAP ? CLASS_MAY_ALLOCATE : inner.class;
    return inner;
}

static struct typed_judgement judge_unmeasured(const struct typed_mapping *mapping,
                                               const struct typed_statement *statement, int depth) {
    struct typed_judgement judgement = statement->kind == TYPED_INVOKE
                                           ? judge_invoke(mapping, statement, depth)
                                           : judge_alone(statement);
    judgement.only_throwing |= judgement.class != CLASS_NONE && statement->leads_to_throw;
    return judgement;
}

static void append_names(GString *text, const GPtrArray *names) {
    enum { MOST_NAMES = 4 };
    for (guint i = 0; i < names->len && i <= MOST_NAMES; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               i < MOST_NAMES ? (const char *)names->pdata[i] : "…");
}

static const char *explain_objects(const struct typed_statement *statement,
                                   const struct typed_measurement *measurement) {
    if (statement->kind == TYPED_DYNAMIC_CALL || statement->kind == TYPED_INVOKE)
        return "Julia's runtime allocates to make the call";
    struct typed_judgement alone = judge_alone(statement);
    bool has_type = measurement->leader->type && !measurement->several_types;
    if (alone.class == CLASS_HEAP && (statement->kind == TYPED_NEW || !has_type))
        return alone.explanation;
    return has_type ? intern_printf("new %s", measurement->leader->type) : "allocates";
}

static const char *explain_measured(const struct typed_statement *statement,
                                    const struct typed_measurement *measurement) {
    g_autoptr(GString) text = g_string_new("");
    if (measurement->targets->len) {
        g_string_append(text,
                        statement->kind == TYPED_INVOKE ? "a call of " : "a dynamic call of ");
        append_names(text, measurement->targets);
    }
    if (measurement->makes_objects)
        g_string_append_printf(text, "%s%s", text->len ? "; " : "",
                               explain_objects(statement, measurement));
    if (measurement->boxed->len) {
        g_string_append(text, text->len ? "; boxes " : "boxes ");
        append_names(text, measurement->boxed);
    }
    return intern(text->str);
}

struct typed_judgement typed_judge(const struct typed_mapping *mapping,
                                   const struct typed_mapped *function,
                                   const struct typed_statement *statement) {
    const struct typed_measurement *measurement = typed_measurement_at(function, statement);
    if (measurement && measurement->leader)
        return (struct typed_judgement){measurement->targets->len ? CLASS_HIDDEN : CLASS_HEAP,
                                        statement->leads_to_throw,
                                        explain_measured(statement, measurement)};
    struct typed_judgement judgement = judge_unmeasured(mapping, statement, 0);
    if (judgement.class == CLASS_HEAP && statement->kind == TYPED_NEW && !judgement.only_throwing)
        judgement.explanation =
            intern_printf("%s; LLVM removes an object that does not escape", judgement.explanation);
    if (measurement && judgement.class == CLASS_NONE)
        judgement = (struct typed_judgement){CLASS_MAY_ALLOCATE, .explanation = "may box a value"};
    return judgement;
}
