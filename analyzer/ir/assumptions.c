#include "ir/assumptions.h"

#include "base/intern.h"
#include "ir/scan.h"

enum {
    DEEPEST = 256,
    MOST_PARAMETERS = 1024,
    SMALLEST_VECTOR = 16,
    PACKED_ARGUMENT_SIZE = 16,
    LOADS_TO_DATA = 2
};

struct assumptions {
    GArray *arguments;
    GHashTable *results; /* by the name of a call's value */
};

/* Where a pointer comes from: a parameter or a call, and from there through some loads. */
struct origin {
    enum { UNTRACED, BEING_TRACED, TRACED } state;
    const char *root; /* NULL if it is not known */
    uint64_t offset;  /* the first load's offset from the root */
    unsigned loads;
    const char *holder; /* the name of the last pointer that was loaded through */
};

struct value {
    struct slice definition; /* the text after the '=' */
    unsigned parameter;      /* the parameter's number from 1; 0 for another value */
    struct origin origin;
};

static const char *result_name(const struct ir_instruction *instruction) {
    return instruction->text.at[0] == '%' ? scan_interned_name(instruction->text.at + 1) : NULL;
}

/* Moves `rest` past its next operand that is a value of the function, and returns its name. */
static const char *next_operand(GHashTable *values, struct slice *rest) {
    for (const char *at; (at = scan_after(*rest, "%"));) {
        *rest = slice_from(*rest, at);
        const char *name = scan_interned_name(at);
        if (g_hash_table_contains(values, name))
            return name;
    }
    return NULL;
}

static struct origin origin_of(GHashTable *values, const char *name, int depth);

/* Returns the origin of a phi or a select, if all its pointers have the same one. Pointers that
 * lead back to the instruction itself are ignored. */
static struct origin common_origin(GHashTable *values, struct slice operands, int depth) {
    struct origin common = {BEING_TRACED};
    for (const char *name; (name = next_operand(values, &operands));) {
        struct origin origin = origin_of(values, name, depth);
        if (common.state == BEING_TRACED)
            common = origin;
        else if (origin.state == TRACED &&
                 (origin.root != common.root || origin.loads != common.loads ||
                  (origin.loads && origin.offset != common.offset)))
            return (struct origin){TRACED};
    }
    return common;
}

static struct origin origin_of_definition(GHashTable *values, const char *name, struct slice text,
                                          int depth) {
    const char *at = text.at;
    if (STARTS(at, "select "))
        next_operand(values, &text);
    if (STARTS(at, "phi ") || STARTS(at, "select "))
        return common_origin(values, text, depth);
    bool loads = STARTS(at, "load "), moves = STARTS(at, "getelementptr ");
    if (!loads && !moves && !STARTS(at, "bitcast "))
        return (struct origin){TRACED, name};
    const char *pointer = next_operand(values, &text);
    struct origin origin = origin_of(values, pointer, depth);
    if (moves && !origin.loads && scan_after((struct slice){at, (size_t)(text.at - at)}, " i8, "))
        origin.offset += scan_number(scan_after(text, ", i64 "));
    origin.loads += loads;
    origin.holder = loads ? pointer : origin.holder;
    return origin;
}

static struct origin origin_of(GHashTable *values, const char *name, int depth) {
    struct value *value = g_hash_table_lookup(values, name);
    if (!value || depth == DEEPEST)
        return (struct origin){TRACED};
    if (value->origin.state == UNTRACED) {
        value->origin.state = BEING_TRACED;
        value->origin = origin_of_definition(values, name, value->definition, depth + 1);
    }
    return value->origin;
}

static void assume_argument(GArray *arguments, struct assumed_argument argument) {
    guint index = 0;
    struct assumed_argument *all = (struct assumed_argument *)arguments->data;
    while (index < arguments->len && all[index].position < argument.position)
        index++;
    if (index < arguments->len && all[index].position == argument.position)
        all[index].alignment = MAX(all[index].alignment, argument.alignment);
    else if (argument.alignment > 1)
        g_array_insert_val(arguments, index, argument);
}

static void assume_result(struct assumptions *assumptions, const char *name, uint64_t alignment) {
    if (name && alignment > GPOINTER_TO_SIZE(g_hash_table_lookup(assumptions->results, name)))
        g_hash_table_insert(assumptions->results, (gpointer)name, GSIZE_TO_POINTER(alignment));
}

static void assume(struct assumptions *assumptions, GHashTable *values, struct origin origin,
                   uint64_t alignment) {
    const struct value *root = g_hash_table_lookup(values, origin.root);
    if (root && root->parameter && origin.loads == LOADS_TO_DATA) {
        const char *name = intern_printf("%.*s", (int)strcspn(origin.holder, "."), origin.holder);
        assume_argument(
            assumptions->arguments,
            (struct assumed_argument){name, origin.offset / PACKED_ARGUMENT_SIZE, alignment});
    } else if (root && root->parameter && !origin.loads) {
        assume_argument(assumptions->arguments,
                        (struct assumed_argument){origin.root, root->parameter - 1, alignment});
    } else if (root && !origin.loads) {
        assume_result(assumptions, origin.root, alignment);
    }
}

static void read_parameters(struct assumptions *assumptions, GHashTable *values,
                            struct slice head) {
    struct slice parameter;
    for (unsigned i = 1; i <= MOST_PARAMETERS && (parameter = scan_argument(head, i)).at; i++) {
        const char *sign = memrchr(parameter.at, '%', parameter.length);
        if (!sign)
            continue;
        struct value value = {.parameter = i, .origin = {TRACED, scan_interned_name(sign + 1)}};
        g_hash_table_insert(values, (gpointer)value.origin.root, g_memdup2(&value, sizeof value));
        assume(assumptions, values, value.origin, scan_number(scan_after(parameter, " align ")));
    }
}

static void read_access(struct assumptions *assumptions, GHashTable *values, struct slice text) {
    const char *end = scan_after(text, ", align "), *pointer = NULL;
    if (scan_number(end) < SMALLEST_VECTOR ||
        !(STARTS(text.at, "store ") || scan_after(text, " = load ")))
        return;
    text.length = (size_t)(end - text.at);
    for (const char *name; (name = next_operand(values, &text));)
        pointer = name;
    struct origin origin = origin_of(values, pointer, 0);
    if (!origin.loads)
        assume_result(assumptions, origin.root, scan_number(end));
}

static void read_call(struct assumptions *assumptions, GHashTable *values,
                      const struct ir_instruction *call) {
    struct slice text = call->text;
    const char *open = memchr(text.at, '(', text.length);
    assume_result(assumptions, result_name(call),
                  scan_number(scan_after(
                      (struct slice){text.at, open ? (size_t)(open - text.at) : 0}, " align ")));
    for (const char *at; (at = scan_after(text, "\"align\"("));) {
        text = slice_from(text, at);
        struct origin origin = origin_of(values, next_operand(values, &text), 0);
        assume(assumptions, values, origin, scan_number(scan_after(text, ", i64 ")));
    }
}

static const struct assumptions *assumptions_of(struct ir_function *function) {
    if (function->assumptions)
        return function->assumptions;
    struct assumptions assumptions = {g_array_new(false, false, sizeof(struct assumed_argument)),
                                      g_hash_table_new(NULL, NULL)};
    g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct ir_instruction *all = (const void *)function->instructions->data;
    read_parameters(&assumptions, values, function->head);
    for (guint i = 0; i < function->instructions->len; i++) {
        const char *at = result_name(&all[i]) ? scan_after(all[i].text, " = ") : NULL;
        struct value value = {{at, at ? all[i].text.length - (size_t)(at - all[i].text.at) : 0}};
        if (at)
            g_hash_table_insert(values, (gpointer)result_name(&all[i]),
                                g_memdup2(&value, sizeof value));
    }
    for (guint i = 0; i < function->instructions->len; i++) {
        if (all[i].kind == IR_CALL)
            read_call(&assumptions, values, &all[i]);
        else
            read_access(&assumptions, values, all[i].text);
    }
    return function->assumptions = g_memdup2(&assumptions, sizeof assumptions);
}

const GArray *assumed_of_arguments(struct ir_function *function) {
    return assumptions_of(function)->arguments;
}

uint64_t assumed_of_result(struct ir_function *function, const struct ir_instruction *call) {
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(assumptions_of(function)->results, result_name(call)));
}

void assumptions_free(struct assumptions *assumptions) {
    g_array_unref(assumptions->arguments);
    g_hash_table_unref(assumptions->results);
    g_free(assumptions);
}
