#include "causes/julia/origin.h"

#include "base/intern.h"
#include "base/patterns.h"

enum { DEEPEST = 64, MOST_STEPS = 4000 };

#define LOADS "memoryrefget|arrayref|const_arrayref"
#define STORES "memoryrefset!|arrayset"
#define BOX "Core.Box"

struct walk {
    const struct evidence *evidence;
    GHashTable *seen; /* statements */
    int depth;
};

/* Where the walk is. A callee that has returned is on no stack, and has the invoke instead. */
struct scope {
    const struct typed_function *function;
    const struct activation *activation;
    const struct scope *caller;
    const struct typed_statement *invoke;
};

static struct origin of_operand(struct walk *walk, const struct scope *scope,
                                const struct typed_operand *operand,
                                const struct typed_statement *user);

static struct origin at(const struct typed_statement *statement, struct origin origin) {
    const struct typed_place *place = statement ? statement_own_place(statement) : NULL;
    origin.file = place ? place->file : NULL;
    origin.line = place ? place->line : 0;
    return origin;
}

static bool is_box(const struct typed_type *type) { return strcmp(type->name, BOX) == 0; }

static const struct typed_operand *without_pi(const struct typed_function *function,
                                              const struct typed_operand *operand) {
    const struct typed_statement *statement;
    for (int i = 0; i < DEEPEST && (statement = typed_definition(function, operand)) &&
                    statement->operand_count &&
                    (statement->kind == TYPED_PI || statement->kind == TYPED_GLOBAL ||
                     statement_is(statement, "typeassert"));
         i++)
        operand = statement->operands;
    return operand;
}

static const char *field_name(const struct typed_statement *statement) {
    return statement->operand_count > 1 && statement->operands[1].kind == OPERAND_SYMBOL
               ? statement->operands[1].name
               : NULL;
}

static const char *name_within(const struct typed_function *function,
                               const struct typed_operand *operand, int depth) {
    operand = without_pi(function, operand);
    if (operand->kind == OPERAND_ARGUMENT || operand->kind == OPERAND_GLOBAL)
        return operand->name && *operand->name && operand->name[0] != '#' ? operand->name : NULL;
    const struct typed_statement *statement = typed_definition(function, operand);
    if (!depth || !statement_is(statement, "getfield") || !field_name(statement))
        return NULL;
    const char *outer = name_within(function, statement->operands, depth - 1);
    return is_box(statement->operands->type) ? outer
           : outer                           ? intern_printf("%s.%s", outer, field_name(statement))
                                             : field_name(statement);
}

const char *operand_name(const struct typed_function *function,
                         const struct typed_operand *operand) {
    return name_within(function, operand, 3);
}

/* ---- Captured variables ---- */

/* Julia checks that a box is filled before it reads it, and that check names the variable. */
static const char *name_in_check(const struct typed_function *function,
                                 const struct typed_statement *box) {
    for (size_t i = 0; i < function->statement_count; i++) {
        const struct typed_statement *test = &function->statements[i];
        if (!statement_is(test, "isdefined") || !test->operand_count ||
            typed_definition(function, without_pi(function, test->operands)) != box)
            continue;
        for (size_t n = i + 1; n < function->statement_count; n++) {
            const struct typed_statement *next = &function->statements[n];
            if (statement_is(next, "isdefined"))
                break;
            if (g_strcmp0(next->callee, "throw_undef_if_not") == 0 && next->operand_count)
                return next->operands->name;
        }
    }
    return NULL;
}

/* An argument that is captured and assigned goes into its box at once, and needs no check. */
static const char *name_of_box(const struct typed_statement *box) {
    const struct typed_function *function = box->function;
    const char *name = name_in_check(function, box);
    if (!name && box->operand_count && box->operands->kind == OPERAND_ARGUMENT)
        name = box->operands->name;
    return name;
}

struct origin origin_of_box(const struct typed_statement *box) {
    return at(box, (struct origin){ORIGIN_CAPTURE, name_of_box(box), .function = box->function});
}

static struct origin of_capture(const struct scope *scope,
                                const struct typed_statement *statement) {
    const struct typed_statement *box =
        typed_definition(scope->function, without_pi(scope->function, statement->operands));
    const char *name = statement_is(box, "getfield") ? field_name(box)
                       : box                         ? name_of_box(box)
                                                     : NULL;
    return at(statement, (struct origin){ORIGIN_CAPTURE, name, .function = scope->function});
}

/* ---- Containers ---- */

static bool is_builtin_type(const struct typed_type *type) {
    return patterns_match("Core|Base|Base.*", type->module);
}

static bool is_container(const struct typed_type *type) {
    return is_builtin_type(type) &&
           patterns_match("Array|GenericMemory*|SubArray|*Dict|*Set|RefValue|Channel|Pair",
                          type->bare_name);
}

bool type_is_split(const struct typed_type *type) {
    for (size_t i = 0; i < type->parameter_count; i++)
        if (!(type->parameters[i]->flags & TYPED_BITS))
            return false;
    return type->flags & TYPED_UNION;
}

bool type_holds_inexact(const struct typed_type *type) {
    for (size_t i = 0; is_container(type) && i < type->parameter_count; i++)
        if (!typed_type_is_exact(type->parameters[i]) && !type_is_split(type->parameters[i]) &&
            !(type->parameters[i]->flags & TYPED_NOT_A_TYPE))
            return true;
    return false;
}

/* Goes from an array's storage out to the container that the user sees. */
static const struct typed_operand *whole_container(const struct typed_function *function,
                                                   const struct typed_operand *part) {
    for (int i = 0; i < DEEPEST; i++) {
        const struct typed_statement *statement =
            typed_definition(function, without_pi(function, part));
        bool is_part =
            statement && statement->operand_count &&
            (statement_is(statement, "memoryrefnew|memoryref") ||
             (statement_is(statement, "getfield") && is_container(statement->operands->type)));
        if (!is_part)
            break;
        part = statement->operands;
    }
    return part;
}

static const struct typed_operand *operand_of_type(const struct typed_statement *statement,
                                                   const struct typed_type *type) {
    for (size_t i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].type->name == type->name)
            return &statement->operands[i];
    return NULL;
}

static struct origin container_in(const struct typed_statement *statement,
                                  const struct typed_operand *container) {
    const struct typed_function *function = statement->function;
    const struct typed_statement *maker =
        typed_definition(function, without_pi(function, container));
    const char *name = operand_name(function, container);
    return at(!name && maker && maker->kind != TYPED_PHI && statement_own_place(maker) ? maker
                                                                                       : statement,
              (struct origin){ORIGIN_CONTAINER, name, container->type, .function = function});
}

/* A library's function works on the container. Looks for the line that handed it over. */
static struct origin container_in_caller(const struct walk *walk, const struct scope *scope,
                                         struct origin origin) {
    for (; scope->invoke; scope = scope->caller) {
        const struct typed_operand *passed = operand_of_type(scope->invoke, origin.owner);
        if (passed && statement_own_place(scope->invoke))
            return container_in(scope->invoke, passed);
    }
    struct activation outer = *scope->activation;
    do
        outer = activation_before(walk->evidence, outer.index);
    while (outer.innermost && julia_file_is_builtin(walk->evidence->stack[outer.index]->file));
    g_autoptr(GPtrArray) statements = activation_statements(walk->evidence, outer);
    for (guint i = 0; i < statements->len; i++) {
        const struct typed_operand *passed = operand_of_type(statements->pdata[i], origin.owner);
        if (passed)
            return container_in(statements->pdata[i], passed);
    }
    return origin;
}

static struct origin of_container(struct walk *walk, const struct scope *scope,
                                  const struct typed_statement *statement,
                                  const struct typed_operand *part) {
    const struct typed_operand *container = whole_container(scope->function, part);
    if (!typed_type_is_exact(container->type))
        return of_operand(walk, scope, container, statement);
    struct origin origin = container_in(statement, container);
    return origin.file ? origin : container_in_caller(walk, scope, origin);
}

/* `arrayref` and `arrayset` take a flag for the bounds check first. */
static const struct typed_operand *storage_of(const struct typed_statement *statement) {
    return &statement->operands[statement_is(statement, "*array*") && statement->operand_count > 1];
}

/* ---- Fields ---- */

static struct origin of_field(struct walk *walk, const struct scope *scope,
                              const struct typed_statement *statement) {
    const struct typed_operand *object = statement->operands;
    if (is_box(object->type))
        return of_capture(scope, statement);
    if (!typed_type_is_exact(object->type))
        return of_operand(walk, scope, object, statement);
    if (is_container(object->type))
        return of_container(walk, scope, statement, object);
    const char *field = field_name(statement);
    if (!field && statement->operand_count > 1 && statement->operands[1].kind != OPERAND_LITERAL)
        return at(statement, (struct origin){ORIGIN_TUPLE_INDEX,
                                             operand_name(scope->function, object), object->type});
    struct origin origin = {ORIGIN_FIELD, field, object->type, statement->type, scope->function};
    return !field ? (struct origin){0}
                  : at(is_builtin_type(object->type) ? NULL : statement, origin);
}

/* ---- Arguments ---- */

static struct origin unspecialized(const struct typed_function *function, size_t index) {
    const struct typed_argument *argument = &function->arguments[index];
    return (struct origin){ORIGIN_ARGUMENT,
                           argument->name,
                           .type = argument->type,
                           .function = function,
                           .file = julia_file_is_builtin(function->file) ? NULL : function->file,
                           .line = function->line};
}

/* `index` counts from 0, which is the function itself. */
static const struct typed_operand *passed_as(const struct typed_statement *call, size_t index) {
    return index == 0                     ? call->called
           : index <= call->operand_count ? &call->operands[index - 1]
                                          : NULL;
}

static struct origin of_argument(struct walk *walk, const struct scope *scope, size_t index) {
    const struct typed_function *function = scope->function;
    if (index >= function->argument_count)
        return (struct origin){0};
    const struct typed_operand *passed = scope->invoke ? passed_as(scope->invoke, index) : NULL;
    if (passed && !typed_type_is_exact(passed->type))
        return of_operand(walk, scope->caller, passed, scope->invoke);
    if (scope->invoke)
        return unspecialized(function, index);
    struct activation outer = activation_before(walk->evidence, scope->activation->index);
    g_autoptr(GPtrArray) calls = activation_statements(walk->evidence, outer);
    for (guint i = 0; i < calls->len; i++) {
        const struct typed_statement *call = calls->pdata[i];
        if (call->kind != TYPED_INVOKE || call->target_method != function->method)
            continue;
        passed = passed_as(call, index);
        /* A function that calls itself only hands its own argument on. */
        struct origin origin =
            passed && !typed_type_is_exact(passed->type) && outer.function != function
                ? of_operand(walk, &(struct scope){outer.function, &outer}, passed, call)
                : (struct origin){0};
        if (origin.file)
            return origin;
    }
    return unspecialized(function, index);
}

/* ---- Calls ---- */

static struct origin of_inputs(struct walk *walk, const struct scope *scope,
                               const struct typed_statement *statement) {
    struct origin found = {0};
    /* Julia can split a call over a small Union, so such an operand is the lesser suspect. */
    for (int takes_unions = 0; takes_unions <= 1; takes_unions++) {
        for (size_t i = 0; i <= statement->operand_count; i++) {
            const struct typed_operand *input = passed_as(statement, i);
            if (!input || input->kind == OPERAND_OTHER ||
                (input->type->flags & TYPED_UNION ? 1 : 0) != takes_unions)
                continue;
            struct origin origin = of_operand(walk, scope, input, statement);
            if (origin.file)
                return origin;
            found = found.kind ? found : origin;
        }
    }
    return found;
}

static struct origin of_splat(struct walk *walk, const struct scope *scope,
                              const struct typed_statement *statement) {
    /* The operands are `iterate`, the function, and what is splatted. */
    for (size_t i = 2; i < statement->operand_count; i++) {
        const struct typed_operand *operand = &statement->operands[i];
        if (typed_type_is_exact(operand->type) && strcmp(operand->type->bare_name, "Tuple") != 0)
            return at(statement,
                      (struct origin){ORIGIN_SPLAT, operand_name(scope->function, operand),
                                      operand->type});
    }
    struct origin origin = of_inputs(walk, scope, statement);
    return origin.kind ? origin : at(statement, (struct origin){ORIGIN_SPLAT});
}

static struct origin unstable_return(const struct typed_function *function) {
    return (struct origin){ORIGIN_RETURN,
                           function->name,
                           .type = function->return_type,
                           .function = function,
                           .file = julia_file_is_builtin(function->file) ? NULL : function->file,
                           .line = function->line};
}

static struct origin of_returns(struct walk *walk, const struct scope *scope) {
    const struct typed_function *function = scope->function;
    for (size_t i = 0; i < function->statement_count; i++) {
        const struct typed_statement *statement = &function->statements[i];
        if (statement->kind != TYPED_RETURN || !statement->operand_count)
            continue;
        struct origin origin = of_operand(walk, scope, statement->operands, statement);
        if (origin.kind && (origin.kind != ORIGIN_VARIABLE || origin.function != function))
            return origin;
    }
    return unstable_return(function);
}

static struct origin of_invoke(struct walk *walk, const struct scope *scope,
                               const struct typed_statement *call) {
    if (patterns_match("merge", call->callee) && call->operand_count == 2 &&
        strcmp(call->operands->type->bare_name, "NamedTuple") == 0 &&
        typed_type_is_exact(call->operands[1].type))
        return at(call, (struct origin){ORIGIN_KEYWORDS,
                                        operand_name(scope->function, &call->operands[1]),
                                        call->operands[1].type});
    if (patterns_match("ntuple|_ntuple|Val|Tuple", call->callee))
        return at(call, (struct origin){ORIGIN_VALUE, call->callee + (call->callee[0] == '_')});
    const struct typed_function *target = typed_target_of(walk->evidence->typed_code, call);
    struct origin origin =
        target ? of_returns(walk, &(struct scope){target, NULL, scope, call}) : (struct origin){0};
    if (origin.file)
        return origin;
    for (size_t i = 0; i < call->operand_count; i++)
        if (type_holds_inexact(call->operands[i].type))
            return of_container(walk, scope, call, &call->operands[i]);
    origin = of_inputs(walk, scope, call);
    return origin.kind ? origin
                       : at(call, (struct origin){ORIGIN_RETURN, call->callee, .type = call->type});
}

/* ---- Values that meet ---- */

/* Exact values of different types meet. If all come out of one inlined function, that function's
 * return is unstable. Otherwise a variable changes its type. */
static struct origin of_meeting(const struct scope *scope, const struct typed_statement *phi) {
    for (size_t i = 1; i < phi->place_count; i++)
        if (patterns_match("ntuple", phi->places[i].function))
            return at(phi, (struct origin){ORIGIN_VALUE, "ntuple"});
    const struct typed_statement *maker = NULL;
    for (size_t i = 0; i < phi->operand_count; i++) {
        const struct typed_statement *input = typed_definition(scope->function, &phi->operands[i]);
        maker = input && statement_own_place(input) ? input : maker;
        for (size_t n = 1; input && n < input->place_count; n++)
            if (patterns_match("ntuple", input->places[n].function))
                return at(input, (struct origin){ORIGIN_VALUE, "ntuple"});
    }
    const struct typed_statement *placed = statement_own_place(phi) || !maker ? phi : maker;
    return at(placed,
              (struct origin){ORIGIN_VARIABLE, .type = phi->type, .function = scope->function});
}

static bool has_mixed_inputs(const struct typed_statement *phi) {
    const char *seen = NULL;
    for (size_t i = 0; i < phi->operand_count; i++) {
        const struct typed_operand *input = &phi->operands[i];
        if (input->kind == OPERAND_OTHER || !typed_type_is_exact(input->type))
            continue;
        if (seen && seen != input->type->name)
            return true;
        seen = input->type->name;
    }
    return false;
}

static struct origin of_phi(struct walk *walk, const struct scope *scope,
                            const struct typed_statement *phi) {
    struct origin origin = of_inputs(walk, scope, phi);
    return origin.kind || !has_mixed_inputs(phi) ? origin : of_meeting(scope, phi);
}

/* ---- The walk ---- */

static struct origin of_builtin(struct walk *walk, const struct scope *scope,
                                const struct typed_statement *statement) {
    /* A barrier hides the type on purpose, whatever was known before it. */
    if (!statement->operand_count || statement_is(statement, "compilerbarrier"))
        return (struct origin){0};
    if (statement_is(statement, "getfield"))
        return of_field(walk, scope, statement);
    if (statement_is(statement, "_apply_iterate"))
        return of_splat(walk, scope, statement);
    if (statement_is(statement, "getglobal") && field_name(statement))
        return at(statement, (struct origin){ORIGIN_GLOBAL, field_name(statement)});
    struct origin origin = of_inputs(walk, scope, statement);
    if (origin.kind)
        return origin;
    if (statement_is(statement, LOADS))
        return of_container(walk, scope, statement, storage_of(statement));
    if (statement_is(statement, "apply_type") && statement->operands->named_type)
        return at(statement,
                  (struct origin){ORIGIN_VALUE, statement->operands->named_type->bare_name});
    return statement_is(statement, "ifelse") ? of_meeting(scope, statement) : origin;
}

static struct origin of_statement(struct walk *walk, const struct scope *scope,
                                  const struct typed_statement *statement) {
    switch (statement->kind) {
    case TYPED_BUILTIN:
        return of_builtin(walk, scope, statement);
    case TYPED_INVOKE:
        return of_invoke(walk, scope, statement);
    case TYPED_PHI:
        return of_phi(walk, scope, statement);
    case TYPED_FOREIGN_CALL:
        for (size_t i = 0; i < statement->operand_count; i++)
            if (type_holds_inexact(statement->operands[i].type))
                return of_container(walk, scope, statement, &statement->operands[i]);
        return (struct origin){0};
    default:
        return of_inputs(walk, scope, statement);
    }
}

static struct origin of_operand(struct walk *walk, const struct scope *scope,
                                const struct typed_operand *operand,
                                const struct typed_statement *user) {
    struct origin origin = {0};
    if (typed_type_is_exact(operand->type) || walk->depth > DEEPEST ||
        g_hash_table_size(walk->seen) > MOST_STEPS)
        return origin;
    const struct typed_statement *statement = typed_definition(scope->function, operand);
    walk->depth++;
    if (operand->kind == OPERAND_GLOBAL && !operand->is_constant)
        origin = at(patterns_match("Base|Base.*|Core", operand->module) ? NULL : user,
                    (struct origin){ORIGIN_GLOBAL, operand->name, .type = operand->type});
    else if (operand->kind == OPERAND_ARGUMENT)
        origin = of_argument(walk, scope, operand->number - 1);
    else if (statement && g_hash_table_add(walk->seen, (gpointer)statement))
        origin = of_statement(walk, scope, statement);
    walk->depth--;
    if (origin.kind && !origin.type)
        origin.type = operand->type;
    return origin;
}

struct origin origin_of_inputs(const struct evidence *evidence, struct activation activation,
                               const struct typed_statement *statement) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct walk walk = {evidence, seen};
    struct scope scope = {activation.function, &activation};
    return of_statement(&walk, &scope, statement);
}

static struct origin of_parameter(struct walk *walk, const struct scope *scope,
                                  const struct typed_statement *call, size_t index) {
    if (index > 0 && type_holds_inexact(call->operands->type) &&
        patterns_match("setindex!|_setindex!|push!|pushfirst!|insert!|put!|get!", call->callee))
        return of_container(walk, scope, call, call->operands);
    const struct typed_function *target = typed_target_of(walk->evidence->typed_code, call);
    for (size_t i = 0; target && i < target->argument_count; i++) {
        const struct typed_type *type = target->arguments[i].type;
        /* An argument that is not specialized makes Julia call with all arguments boxed. */
        if (!typed_type_is_exact(type) && (i == index + 1 || target->arguments[i].is_rest))
            return unspecialized(target, i);
    }
    return (struct origin){0};
}

static struct origin of_store(struct walk *walk, const struct scope *scope,
                              const struct typed_statement *statement, size_t index) {
    const struct typed_operand *object = statement->operands;
    if (statement_is(statement, STORES))
        return of_container(walk, scope, statement, storage_of(statement));
    if (statement_assigns_global(statement))
        return at(statement, (struct origin){ORIGIN_GLOBAL, object->name});
    if (statement_is(statement, "setglobal!"))
        return at(statement, (struct origin){ORIGIN_GLOBAL, field_name(statement)});
    if (statement_is(statement, "setfield!") && typed_type_is_exact(object->type)) {
        struct origin origin = of_field(walk, scope, statement);
        origin.type = NULL;
        return origin;
    }
    if (statement->kind == TYPED_NEW && is_box(statement->type))
        return origin_of_box(statement);
    if (statement->kind == TYPED_NEW && typed_type_is_exact(statement->type))
        return at(is_builtin_type(statement->type) && !is_container(statement->type) ? NULL
                                                                                     : statement,
                  (struct origin){is_container(statement->type) ? ORIGIN_CONTAINER : ORIGIN_FIELD,
                                  .owner = statement->type, .function = scope->function,
                                  .field_number = (uint32_t)index + 1});
    if (statement->kind == TYPED_RETURN)
        return of_returns(walk, scope);
    if (statement->kind == TYPED_INVOKE)
        return of_parameter(walk, scope, statement, index);
    return (struct origin){0};
}

struct origin origin_of_rest(const struct typed_function *function) {
    size_t last = function ? function->argument_count : 0;
    return last-- && function->arguments[last].is_rest &&
                   !typed_type_is_exact(function->arguments[last].type)
               ? unspecialized(function, last)
               : (struct origin){0};
}

struct origin origin_of_store(const struct evidence *evidence, struct activation activation,
                              const struct typed_statement *statement, size_t index) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct walk walk = {evidence, seen};
    struct origin origin =
        of_store(&walk, &(struct scope){activation.function, &activation}, statement, index);
    origin.is_stored = statement->kind != TYPED_RETURN;
    if (!origin.is_stored && origin.kind != ORIGIN_RETURN)
        origin.returner = activation.function->name;
    return origin;
}
