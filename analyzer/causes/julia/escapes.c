/* Explains a mutable object. Julia keeps one off the heap unless it escapes, so the cause is the
 * way in which it leaves the function that made it. */
#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/boxes.h"
#include "causes/julia/definitions.h"
#include "causes/julia/origin.h"

enum { MOST_RETURNS = 8 };

/* The later a way is in this list, the better it explains. */
enum way { WAY_NONE, WAY_THROWS, WAY_JOINS, WAY_RETURNED, WAY_PASSED, WAY_STORED };

struct escape {
    enum way way;
    const struct typed_statement *statement;
};

static enum way way_of(const struct typed_statement *user, size_t index) {
    if (statement_is(user, "setfield!|setglobal!|memoryrefset!|arrayset"))
        return index > statement_is(user, "arrayset") ? WAY_STORED : WAY_NONE;
    if (user->kind == TYPED_NEW && user->type->flags & TYPED_MUTABLE)
        return WAY_STORED;
    if (user->kind == TYPED_INVOKE || user->kind == TYPED_DYNAMIC_CALL ||
        user->kind == TYPED_FOREIGN_CALL || statement_is(user, "throw|_apply_iterate"))
        return user->type->flags & TYPED_BOTTOM ? WAY_THROWS : WAY_PASSED;
    return user->kind == TYPED_RETURN ? WAY_RETURNED
           : user->kind == TYPED_PHI  ? WAY_JOINS
                                      : WAY_NONE;
}

static bool carries(const struct typed_statement *user) {
    return user->kind == TYPED_PHI || user->kind == TYPED_PI ||
           (user->kind == TYPED_NEW && !(user->type->flags & TYPED_MUTABLE)) ||
           statement_is(user, "tuple|typeassert|ifelse");
}

static struct escape find_escape(const struct typed_statement *maker) {
    const struct typed_function *function = maker->function;
    g_autofree bool *holds = g_new0(bool, function->statement_count + 1);
    struct escape best = {0};
    holds[maker->number] = true;
    /* The second pass follows the jumps back to the head of a loop. */
    for (size_t step = 0; step < 2 * function->statement_count; step++) {
        const struct typed_statement *user =
            &function->statements[step % function->statement_count];
        for (size_t i = 0; i < user->operand_count; i++) {
            if (user->operands[i].kind != OPERAND_RESULT || !holds[user->operands[i].number])
                continue;
            holds[user->number] |= carries(user);
            if (way_of(user, i) > best.way)
                best = (struct escape){way_of(user, i), user};
        }
    }
    return best;
}

/* Names the call on the user's line that a statement belongs to, as in "by `push!`". */
static const char *call_of(const struct typed_statement *statement) {
    const struct typed_place *own = statement_own_place(statement);
    return own && own + 1 < statement->places + statement->place_count ? own[1].function : NULL;
}

static const char *describe_store(const struct typed_statement *store) {
    if (store->kind == TYPED_NEW)
        return intern_printf("is stored in a new `%s`", store->type->bare_name);
    const char *field = store->operand_count > 1 ? store->operands[1].name : NULL;
    if (statement_is(store, "setglobal!"))
        return intern_printf("is stored in the global `%s`", field ? field : "?");
    if (statement_is(store, "setfield!") && field)
        return intern_printf("is stored in the field `%s.%s`", store->operands->type->bare_name,
                             field);
    return call_of(store) ? intern_printf("is stored in a container by `%s`", call_of(store))
                          : "is stored in a container";
}

static const char *describe(struct escape escape) {
    const struct typed_statement *statement = escape.statement;
    const char *callee = statement->callee ? statement->callee : "a function";
    switch (escape.way) {
    case WAY_STORED:
        return describe_store(statement);
    case WAY_PASSED:
        return intern_printf("is passed to `%s`, which %s", callee,
                             statement->kind == TYPED_INVOKE         ? "is not inlined"
                             : statement->kind == TYPED_FOREIGN_CALL ? "is foreign code"
                                                                     : "is chosen at run time");
    case WAY_RETURNED:
        return intern_printf("is returned from `%s`", statement->function->name);
    case WAY_JOINS:
        return "meets another value in a variable, after a branch or in a loop";
    default:
        return intern_printf("would be passed to `%s` in case of an error", callee);
    }
}

static const char *inlining_remedy(const struct evidence *evidence,
                                   const struct typed_function *function) {
    if (!function || julia_file_is_builtin(function->file))
        return NULL;
    struct source_match head =
        definition_on_line(evidence, function->file, function->line,
                           "(@noinline\\s+)?((?:function\\s+)?NAME)(?=\\()", function->name);
    return head.file ? definition_edit(head, intern_printf("@inline %s", head.groups[2]))
                     : intern_printf("mark `%s` with `@inline`", function->name);
}

static const struct typed_statement *find_call(const struct evidence *evidence,
                                               struct activation caller,
                                               const struct typed_function *callee) {
    g_autoptr(GPtrArray) statements = activation_statements(evidence, caller);
    for (guint i = 0; i < statements->len; i++) {
        const struct typed_statement *call = statements->pdata[i];
        if (call->target_method == callee->method ||
            (call->kind == TYPED_DYNAMIC_CALL && call->callee == callee->name))
            return call;
    }
    return NULL;
}

static const struct cause *explain(const struct evidence *evidence, struct activation activation,
                                   const struct typed_statement *maker) {
    const char *type = maker->type->bare_name, *prefix = "", *inlining = NULL;
    struct escape escape = find_escape(maker);
    if (!escape.way)
        return NULL;
    /* If a caller keeps the object, it would escape even from an inlined function. */
    struct escape later = escape;
    for (int i = 0; i < MOST_RETURNS && later.way == WAY_RETURNED; i++) {
        const struct typed_function *callee = activation.function;
        activation = activation_before(evidence, activation.index);
        const struct typed_statement *call = find_call(evidence, activation, callee);
        if (!call)
            break;
        later = find_escape(call);
        if (!later.way && i == 0)
            inlining = inlining_remedy(evidence, callee);
    }
    if (escape.way == WAY_RETURNED && later.way > WAY_RETURNED) {
        prefix = intern_printf("%s, and then ", describe(escape));
        escape = later;
    } else if (escape.way == WAY_PASSED && escape.statement->kind == TYPED_INVOKE) {
        inlining =
            inlining_remedy(evidence, typed_target_of(evidence->typed_code, escape.statement));
    }
    const char *other = patterns_match("Core|Base|Base.*", maker->type->module)
                            ? intern_printf("make one `%s` and use it again", type)
                            : intern_printf("make `%s` immutable if its fields never change, or "
                                            "use one object again",
                                            type);
    const char *reason = intern_printf("`%s` is a mutable type, and this object %s%s", type, prefix,
                                       describe(escape));
    /* All objects from a default constructor are charged to one line, that of the struct. */
    return cause_new("an object that escapes", type, reason,
                     inlining ? intern_printf("%s; or %s", inlining, other) : other,
                     .variant = reason);
}

/* With no typed code, the source can still show that the type is mutable. */
static const struct cause *explain_by_text(const struct evidence *evidence,
                                           const struct frame *maker) {
    const char *type = type_head(evidence->type);
    if (!type || evidence->wrapper || !maker || julia_file_is_builtin(maker->file) ||
        !definition_find(evidence, maker->file, "\\bmutable\\s+struct\\s+NAME", type).file)
        return NULL;
    return cause_new("an object that escapes", type,
                     intern_printf("`%s` is a mutable type, and this object leaves the function "
                                   "that made it",
                                   type),
                     "use one object again; to see how it leaves, " JULIA_GET_TYPED_CODE);
}

const struct cause *julia_escape_cause(const struct evidence *evidence) {
    struct activation activation = activation_before(evidence, evidence->depth);
    if (!activation.function)
        return explain_by_text(evidence, activation.innermost);
    g_autoptr(GPtrArray) statements = activation_statements(evidence, activation);
    for (guint i = 0; evidence->type && !evidence->wrapper && i < statements->len; i++) {
        const struct typed_statement *maker = statements->pdata[i];
        if (maker->kind == TYPED_NEW && maker->type->flags & TYPED_MUTABLE &&
            statement_own_place(maker) && type_head(maker->type->name) == type_head(evidence->type))
            return explain(evidence, activation, maker);
    }
    return NULL;
}
