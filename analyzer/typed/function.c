#include "typed/function.h"

#include <string.h>

#include "base/intern.h"
#include "runtimes/runtimes.h"
#include "typed/code_text.h"
#include "typed/flow.h"
#include "typed/spelling.h"

/* Terms are shared, so a small damaged record could stand for any number of operands and places.
 * Real functions stay far below these bounds. */
enum { MOST_ITEMS = 1 << 22, MOST_PLACES = 512 };

struct builder {
    struct typed_function *function;
    struct typed_statement *statements;
    struct code_context context;
    GPtrArray *owned;
    GHashTable *places; /* by term: its struct typed_place */
    const struct typed_type *any;
    size_t items;
    bool is_damaged;
};

/* ---- Types that the record does not hold ---- */

static struct typed_type *new_type(struct builder *builder, const char *bare_name, unsigned flags,
                                   const struct typed_type *const *parameters, size_t count) {
    struct typed_type *type = OWNED_NEW(builder->owned, struct typed_type, 0);
    const struct typed_type **copy = OWNED_NEW(builder->owned, const struct typed_type *, count);
    g_autoptr(GString) name = g_string_new(bare_name);
    g_string_append(name, parameters ? "{" : "");
    for (size_t i = 0; i < count; i++)
        spelling_append(name, i == 0, (copy[i] = parameters[i])->name);
    g_string_append(name, parameters ? "}" : "");
    *type = (struct typed_type){
        spelling_finish(name), intern(bare_name), intern("Core"), flags, copy, count};
    return type;
}

static bool is_type(const struct term *term) { return !(term->type.flags & TYPED_NOT_A_TYPE); }

static const struct typed_type *type_or_any(const struct builder *builder,
                                            const struct term *term) {
    return is_type(term) ? &term->type : builder->any;
}

/* The type of `rest...`, which takes the signature's parameters from `first` on. */
static const struct typed_type *type_of_rest(struct builder *builder, size_t first) {
    const struct typed_type *signature = builder->function->signature;
    if (!signature->parameter_count)
        return builder->any;
    size_t last = signature->parameter_count - 1;
    first = MIN(first, signature->parameters[last]->flags & TYPED_VARARG ? last : last + 1);
    unsigned flags = TYPED_CONCRETE | TYPED_BITS;
    for (size_t i = first; i <= last; i++)
        flags &= signature->parameters[i]->flags;
    return new_type(builder, "Tuple", flags, signature->parameters + first, last + 1 - first);
}

static const struct typed_type *type_of_argument(const struct builder *builder, size_t index) {
    const struct typed_type *signature = builder->function->signature;
    const struct typed_type *type =
        signature->parameter_count
            ? signature->parameters[MIN(index, signature->parameter_count - 1)]
            : builder->any;
    type = type->flags & TYPED_VARARG && type->parameter_count ? type->parameters[0] : type;
    return type->flags & (TYPED_NOT_A_TYPE | TYPED_VARARG) ? builder->any : type;
}

/* ---- Operands ---- */

static void describe_value(struct builder *builder, struct typed_operand *operand,
                           const struct term *value) {
    const struct term *type = term_part(value, 0);
    if (is_type(value)) {
        operand->kind = OPERAND_TYPE;
        operand->named_type = &value->type;
        operand->type = new_type(builder, "Type", TYPED_TYPE_OF, &operand->named_type, 1);
    } else if (value->kind == TERM_SYMBOL || value->kind == TERM_MODULE) {
        bool is_symbol = value->kind == TERM_SYMBOL;
        operand->kind = is_symbol ? OPERAND_SYMBOL : OPERAND_OBJECT;
        operand->name = is_symbol ? value->text : value->spelt;
        operand->type = new_type(builder, is_symbol ? "Symbol" : "Module",
                                 TYPED_CONCRETE | TYPED_MUTABLE, NULL, 0);
    } else if (value->kind == TERM_NUMBER || value->kind == TERM_OBJECT ||
               value->kind == TERM_INTRINSIC) {
        operand->name = value->kind == TERM_INTRINSIC ? value->text : spelling_function_name(type);
        operand->module = operand->name ? type->type.module : NULL;
        operand->type = type_or_any(builder, type);
        operand->kind = operand->name ? OPERAND_FUNCTION
                        : value->kind == TERM_NUMBER || operand->type->flags & TYPED_SINGLETON
                            ? OPERAND_LITERAL
                            : OPERAND_OBJECT;
    }
}

static struct typed_operand operand_of(struct builder *builder, const struct term *code) {
    const struct typed_function *function = builder->function;
    struct typed_operand operand = {OPERAND_OTHER, .text = code_text(&builder->context, code),
                                    .type = builder->any};
    if (code->kind == TERM_RESULT) {
        builder->is_damaged |= code->number < 1 || code->number > function->statement_count;
        if (builder->is_damaged)
            return operand;
        struct typed_statement *definition = &builder->statements[code->number - 1];
        definition->is_used = true;
        return (struct typed_operand){OPERAND_RESULT, definition->number, operand.text,
                                      .type = definition->type};
    }
    if (code->kind == TERM_SLOT && code->number >= 1 && code->number <= function->argument_count) {
        const struct typed_argument *argument = &function->arguments[code->number - 1];
        return (struct typed_operand){OPERAND_ARGUMENT, (uint32_t)code->number, operand.text,
                                      argument->name, .type = argument->type};
    }
    if (code->kind != TERM_GLOBAL) {
        describe_value(builder, &operand, code->kind == TERM_QUOTE ? term_part(code, 0) : code);
        return operand;
    }
    if (code->number)
        describe_value(builder, &operand, term_part(code, 1));
    else
        operand.type = type_or_any(builder, term_part(code, 1));
    operand.kind = OPERAND_GLOBAL;
    operand.name = code->text;
    operand.module = term_part(code, 0)->spelt;
    operand.is_constant = code->number;
    return operand;
}

/* The operands are the code's parts from `first` up to `end`. */
static void set_operands(struct builder *builder, struct typed_statement *statement,
                         const struct term *code, size_t first, size_t end) {
    size_t count = MIN(end, code->count) - MIN(first, MIN(end, code->count));
    builder->is_damaged |= (builder->items += count) > MOST_ITEMS;
    if (builder->is_damaged)
        return;
    struct typed_operand *operands = OWNED_NEW(builder->owned, struct typed_operand, count);
    for (size_t i = 0; i < count; i++) {
        const struct term *part = code->parts[first + i];
        operands[i] = operand_of(builder, part->kind == TERM_EDGE ? term_part(part, 0) : part);
    }
    statement->operands = operands;
    statement->operand_count = count;
}

static const struct typed_operand *new_operand(struct builder *builder, const struct term *code) {
    struct typed_operand *operand = OWNED_NEW(builder->owned, struct typed_operand, 0);
    *operand = operand_of(builder, code);
    return operand;
}

/* ---- Statements ---- */

/* A function is known by its type, whatever variable holds it. */
static const char *name_of_callee(const struct typed_operand *called) {
    const struct typed_type *type = called->type;
    if (called->kind == OPERAND_FUNCTION)
        return called->name;
    if (type->flags & TYPED_TYPE_OF && type->parameter_count)
        return called->kind == OPERAND_GLOBAL ? called->name : type->parameters[0]->bare_name;
    if (type->flags & TYPED_CONCRETE && type->bare_name[0] == '#')
        return typed_place_of(type->bare_name + 1, NULL, 0).function;
    return called->is_constant ? called->name : NULL;
}

static void set_call(struct builder *builder, struct typed_statement *statement,
                     const struct term *code, size_t callee) {
    statement->called = new_operand(builder, term_part(code, callee));
    statement->callee = name_of_callee(statement->called);
    set_operands(builder, statement, code, callee + 1, SIZE_MAX);
}

/* A C function is given by its symbol, or by a tuple of that and its library. */
static const char *name_of_foreign(const struct term *callee) {
    if (code_has_head(callee, "call") || code_has_head(callee, "tuple"))
        callee = term_part(callee, code_has_head(callee, "call"));
    callee = callee->kind == TERM_QUOTE ? term_part(callee, 0) : callee;
    return callee->kind == TERM_SYMBOL ? callee->text : NULL;
}

static void set_expression(struct builder *builder, struct typed_statement *statement,
                           const struct term *code) {
    enum { FIRST_FOREIGN_ARGUMENT = 5 };
    const struct term *first = term_part(code, 0);
    if (code_has_head(code, "call")) {
        set_call(builder, statement, code, 0);
        statement->kind = statement->called->type->flags & TYPED_BUILTIN_FUNCTION
                              ? TYPED_BUILTIN
                              : TYPED_DYNAMIC_CALL;
    } else if (code_has_head(code, "invoke")) {
        set_call(builder, statement, code, 1);
        statement->kind = TYPED_INVOKE;
        statement->target_method = first->text;
        statement->target_signature = type_or_any(builder, term_part(first, 0));
        statement->target_id = first->number;
        if (!statement->callee && *first->text)
            statement->callee = typed_place_of(first->text, NULL, 0).function;
    } else if (code_has_head(code, "foreigncall")) {
        operand_of(builder, first);
        statement->kind = TYPED_FOREIGN_CALL;
        statement->callee = name_of_foreign(first);
        set_operands(builder, statement, code, FIRST_FOREIGN_ARGUMENT, SIZE_MAX);
    } else if (code_has_head(code, "new") || code_has_head(code, "splatnew")) {
        statement->kind = TYPED_NEW;
        statement->called = new_operand(builder, first);
        set_operands(builder, statement, code, 1, SIZE_MAX);
    } else {
        statement->callee = code->text;
        set_operands(builder, statement, code, 0, SIZE_MAX);
    }
}

static void set_code(struct builder *builder, struct typed_statement *statement,
                     const struct term *code) {
    statement->kind = TYPED_OTHER;
    statement->text = code_text(&builder->context, code);
    statement->shows_type = code_shows_type(code);
    switch (code->kind) {
    case TERM_EXPRESSION:
        return set_expression(builder, statement, code);
    case TERM_PHI:
    case TERM_CATCH_PHI:
    case TERM_UPSILON:
        statement->kind = TYPED_PHI;
        return set_operands(builder, statement, code, 0, SIZE_MAX);
    case TERM_PI:
    case TERM_RETURN:
        statement->kind = code->kind == TERM_PI ? TYPED_PI : TYPED_RETURN;
        /* fall through */
    case TERM_GOTO:
    case TERM_ENTER:
        return set_operands(builder, statement, code, 0, term_part(code, 0)->kind != 0);
    default:
        statement->kind = code->kind == TERM_GLOBAL ? TYPED_GLOBAL : TYPED_OTHER;
        statement->operands = new_operand(builder, code);
        statement->operand_count = 1;
    }
}

struct typed_place typed_place_of(const char *function, const char *file, uint32_t line) {
    /* Debug data ends the name of an inlined Julia function with a semicolon. */
    struct frame frame = {.function = intern_printf("%s;", function), .file = file, .line = line};
    frame.name = frame.function;
    runtimes_classify(&frame, 0);
    return (struct typed_place){frame.function, frame.file, frame.line};
}

static struct typed_place place_of(struct builder *builder, const struct term *term) {
    struct typed_place *place = g_hash_table_lookup(builder->places, term);
    if (!place) {
        place = g_new(struct typed_place, 1);
        *place = typed_place_of(term_part(term, 0)->text,
                                term_part(term, 1)->kind ? term_part(term, 1)->text : NULL,
                                (uint32_t)term->number);
        g_hash_table_insert(builder->places, (gpointer)term, place);
    }
    return *place;
}

static void set_places(struct builder *builder, struct typed_statement *statement,
                       const struct term *innermost) {
    size_t count = 0;
    for (const struct term *at = innermost; at->kind == TERM_PLACE && count < MOST_PLACES;
         at = term_part(at, 2))
        count++;
    builder->is_damaged |= (builder->items += count) > MOST_ITEMS;
    struct typed_place *places = OWNED_NEW(builder->owned, struct typed_place, count);
    statement->places = places;
    statement->place_count = count;
    for (const struct term *at = innermost; count; at = term_part(at, 2))
        places[--count] = place_of(builder, at);
}

/* Numbers the basic blocks as Julia does, and sets the jumps. */
static void set_blocks(struct builder *builder, const struct term *list) {
    g_autofree bool *starts = g_new0(bool, list->count + 2); /* by statement's number */
    for (size_t number = 1; number <= list->count; number++) {
        const struct term *code = term_part(list->parts[number - 1], 0);
        bool enters = code->kind == TERM_ENTER || code_has_head(code, "enter");
        uint64_t jump = code_has_head(code, "enter")        ? term_part(code, 0)->number
                        : enters || code->kind == TERM_GOTO ? code->number
                                                            : 0;
        builder->is_damaged |= jump > list->count || (builder->items += code->count) > MOST_ITEMS;
        if (builder->is_damaged)
            return;
        builder->statements[number - 1].jump = (uint32_t)jump;
        builder->statements[number - 1].always_jumps = code->kind == TERM_GOTO && !code->count;
        starts[jump] = true;
        starts[number] |= enters;
        starts[number + 1] |=
            enters || jump || code->kind == TERM_RETURN || code_has_head(code, "leave");
        for (size_t i = 0; code->kind == TERM_PHI && i < code->count; i++)
            starts[number] |= code->parts[i]->number == number - 1;
    }
    for (uint32_t i = 0, block = 0; i < list->count; i++)
        builder->statements[i].block = block += i == 0 || starts[i + 1];
}

static void set_statements(struct builder *builder, const struct term *list) {
    builder->statements = OWNED_NEW(builder->owned, struct typed_statement, list->count);
    builder->context.statements = builder->function->statements = builder->statements;
    builder->context.statement_count = builder->function->statement_count = list->count;
    for (uint32_t i = 0; i < list->count; i++)
        builder->statements[i] =
            (struct typed_statement){.number = i + 1,
                                     .function = builder->function,
                                     .type = type_or_any(builder, term_part(list->parts[i], 1))};
    set_blocks(builder, list);
    for (size_t i = 0; i < list->count && !builder->is_damaged; i++) {
        set_code(builder, &builder->statements[i], term_part(list->parts[i], 0));
        set_places(builder, &builder->statements[i], term_part(list->parts[i], 2));
    }
    flow_find_throws(builder->statements, list->count);
}

/* ---- Functions ---- */

static void set_arguments(struct builder *builder, const struct term *root) {
    const struct term *names = term_part(root, FUNCTION_SLOT_NAMES);
    size_t count = MIN(root->number, names->count);
    struct typed_argument *arguments = OWNED_NEW(builder->owned, struct typed_argument, count);
    for (size_t i = 0; i < count; i++) {
        bool is_rest = term_part(root, FUNCTION_REST)->number == i + 1;
        arguments[i] = (struct typed_argument){
            names->parts[i]->text,
            is_rest ? type_of_rest(builder, i) : type_of_argument(builder, i), is_rest};
    }
    builder->context.slot_names = names;
    builder->function->arguments = arguments;
    builder->function->argument_count = count;
}

struct typed_function *typed_function_decode(GBytes *terms, GPtrArray *owned) {
    const struct term *root = terms_decode(terms, owned);
    if (!root || root->kind != TERM_FUNCTION)
        return NULL;
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct typed_function *function = OWNED_NEW(owned, struct typed_function, 0);
    struct builder builder = {function, .owned = owned, .places = places};
    builder.any = new_type(&builder, "Any", 0, NULL, 0);
    const struct term *instance = term_part(root, FUNCTION_INSTANCE);
    struct typed_place place = place_of(&builder, term_part(root, FUNCTION_PLACE));
    *function = (struct typed_function){
        .name = typed_place_of(instance->text, NULL, 0).function,
        .method = instance->text,
        .module = term_part(root, FUNCTION_MODULE)->spelt,
        .file = place.file,
        .line = place.line,
        .signature = type_or_any(&builder, term_part(instance, 0)),
        .return_type = type_or_any(&builder, term_part(root, FUNCTION_RETURN_TYPE))};
    set_arguments(&builder, root);
    const struct typed_type *own = type_of_argument(&builder, 0);
    function->is_closure = own->bare_name[0] == '#' && !(own->flags & TYPED_SINGLETON);
    /* Lowering names the body of `f(; k)` "#f#1". */
    function->is_keyword_body =
        g_regex_match_simple("^#[^#\\d][^#]*#\\d+$", function->method, G_REGEX_RAW, 0);
    set_statements(&builder, term_part(root, FUNCTION_STATEMENTS));
    return builder.is_damaged ? NULL : function;
}
