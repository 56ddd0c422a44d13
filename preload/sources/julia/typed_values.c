#include "sources/julia/typed_values.h"

/* A type is cut off at this depth, which bounds the stack that the walk needs. */
enum { DEEPEST = 40 };

static term_id value_term(uintptr_t value, int depth);

static const char *name_of_type(uintptr_t type) {
    return text_of_symbol(word_of(word_of(type, TYPE_NAME), TYPENAME_SYMBOL));
}

static uintptr_t module_of_type(uintptr_t type) {
    return word_of(word_of(type, TYPE_NAME), TYPENAME_MODULE);
}

static struct items parameters_of(uintptr_t type) {
    return items_of(word_of(type, TYPE_PARAMETERS), JL_SVEC);
}

static bool is_core_type(uintptr_t type, const char *name) {
    return module_of_type(type) == code_objects.core_module && !strcmp(name_of_type(type), name);
}

/* ---- Types ---- */

static term_id module_term(uintptr_t module, int depth) {
    uintptr_t parent = word_of(module, MODULE_PARENT);
    bool is_root = parent == module || module == code_objects.base_module;
    return TERM(TERM_MODULE, 0, text_of_symbol(word_of(module, MODULE_SYMBOL)),
                is_root ? 0 : value_term(parent, depth + 1));
}

/* True if Base or Core exports the value under that name, or if Main has used it so. */
static bool is_visible(const char *name, uintptr_t value) {
    const uintptr_t modules[] = {code_objects.main_module, code_objects.base_module,
                                 code_objects.core_module};
    uintptr_t symbol = code_objects.find_symbol(name);
    for (size_t i = 0; symbol && i < COUNT_OF(modules); i++) {
        struct global global = global_of_binding(
            modules[i] ? code_objects.find_binding(modules[i], symbol, false) : 0);
        if (global.value == value && (i == 0 || global.is_exported))
            return true;
    }
    return false;
}

static unsigned flags_of(uintptr_t type) {
    enum { CONCRETE = 1 << 1, BITS = 1 << 3, MUTABLE = 1 << 1 };
    uintptr_t type_name = word_of(type, TYPE_NAME), instance = FIELD(type, DATATYPE, instance);
    unsigned own = NARROW_FIELD(uint16_t, type, DATATYPE, flags);
    unsigned flags =
        (own & CONCRETE ? TERM_IS_CONCRETE : 0) | (own & BITS ? TERM_IS_BITS : 0) |
        (NARROW_FIELD(uint8_t, type_name, TYPENAME, flags) & MUTABLE ? TERM_IS_MUTABLE : 0) |
        (instance ? TERM_IS_SINGLETON : 0);
    for (uintptr_t above = type; is_a(above, JL_DATATYPE) && above != code_objects.types[JL_ANY];
         above = FIELD(above, DATATYPE, super))
        flags |= above == code_objects.types[JL_FUNCTION]  ? TERM_IS_FUNCTION
                 : above == code_objects.types[JL_BUILTIN] ? TERM_IS_BUILTIN
                                                           : 0;
    /* The type of the function `f` is named "#f". */
    const char *name = name_of_type(type);
    bool is_known = (name[0] == '#' && instance && is_visible(name + 1, instance)) ||
                    is_visible(name, FIELD(type_name, TYPENAME, wrapper));
    return flags | (is_known ? TERM_IS_VISIBLE : 0);
}

/* The size of Bool, Char, or one of Core's integers or floats of up to 64 bits; or else 0. */
static size_t size_of_number(uintptr_t type) {
    static const struct {
        const char *name;
        size_t size;
    } numbers[] = {{"Int64", 8}, {"Bool", 1},    {"Float64", 8}, {"UInt64", 8},
                   {"UInt8", 1}, {"Char", 4},    {"Int32", 4},   {"UInt32", 4},
                   {"Int8", 1},  {"Float32", 4}, {"Int16", 2},   {"UInt16", 2}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (is_core_type(type, numbers[i].name))
            return numbers[i].size;
    return 0;
}

/* For a value whose bytes are at `address`. It need not be an object of its own. */
static term_id plain_term(uintptr_t address, uintptr_t type, int depth) {
    uint64_t bits = 0;
    size_t size = size_of_number(type);
    memcpy(&bits, (const void *)address, size);
    return TERM(size ? TERM_NUMBER : TERM_OBJECT, bits, NULL, value_term(type, depth + 1));
}

/* A tuple in a type's parameters, such as a NamedTuple's names, holds symbols and plain bits. */
static term_id tuple_term(uintptr_t tuple, int depth) {
    uintptr_t type = type_of(tuple);
    struct items members = parameters_of(type);
    size_t mark = terms_mark();
    for (size_t i = 0; i < members.count; i++) {
        uintptr_t member = item_at(members, i),
                  address = tuple + code_objects.field_offset(type, (int)i + 1);
        terms_push(member == code_objects.types[JL_SYMBOL] ? value_term(word_of(address, 0), depth)
                   : is_a(member, JL_DATATYPE)             ? plain_term(address, member, depth)
                                                           : 0);
    }
    return terms_close(mark, TERM_TUPLE, 0, NULL);
}

static term_id datatype_term(uintptr_t type, int depth) {
    struct items parameters = parameters_of(type);
    size_t mark = terms_mark();
    terms_push(value_term(module_of_type(type), depth + 1));
    for (size_t i = 0; i < parameters.count; i++) {
        uintptr_t parameter = item_at(parameters, i);
        terms_push(parameter && is_core_type(type_of(parameter), "Tuple")
                       ? tuple_term(parameter, depth + 1)
                       : value_term(parameter, depth + 1));
    }
    return terms_close(mark, TERM_DATATYPE, flags_of(type), name_of_type(type));
}

static term_id unionall_term(uintptr_t type, int depth) {
    uintptr_t body = type;
    while (is_a(body, JL_UNIONALL))
        body = word_of(body, UNIONALL_BODY);
    bool is_wrapper =
        is_a(body, JL_DATATYPE) && FIELD(word_of(body, TYPE_NAME), TYPENAME, wrapper) == type;
    return TERM(TERM_UNIONALL, is_wrapper ? TERM_IS_WRAPPER : 0, NULL,
                value_term(word_of(type, UNIONALL_VARIABLE), depth + 1),
                value_term(word_of(type, UNIONALL_BODY), depth + 1));
}

/* ---- Values ---- */

const char *name_of_definition(uintptr_t definition) {
    if (is_a(definition, JL_INSTANCE))
        definition = word_of(definition, INSTANCE_DEFINITION);
    if (is_a(definition, JL_METHOD))
        definition = word_of(definition, METHOD_NAME);
    return is_a(definition, JL_MODULE) ? "top-level scope" : text_of_symbol(definition);
}

static term_id list_term(struct items items, int depth) {
    size_t mark = terms_mark();
    for (size_t i = 0; i < items.count; i++)
        terms_push(value_term(item_at(items, i), depth + 1));
    return terms_close(mark, TERM_LIST, 0, NULL);
}

static term_id new_value_term(uintptr_t value, int depth) {
    int below = depth + 1;
    if (is_a(value, JL_DATATYPE))
        return datatype_term(value, depth);
    if (is_a(value, JL_SYMBOL))
        return LEAF_TERM(TERM_SYMBOL, 0, text_of_symbol(value));
    if (is_a(value, JL_MODULE))
        return module_term(value, depth);
    if (is_a(value, JL_UNION))
        return TERM(TERM_UNION, 0, NULL, value_term(word_of(value, UNION_FIRST), below),
                    value_term(word_of(value, UNION_REST), below));
    if (is_a(value, JL_UNIONALL))
        return unionall_term(value, depth);
    if (is_a(value, JL_TYPEVAR))
        return TERM(TERM_TYPEVAR, 0, text_of_symbol(word_of(value, TYPEVAR_SYMBOL)),
                    value_term(FIELD(value, TYPEVAR, lb), below),
                    value_term(FIELD(value, TYPEVAR, ub), below));
    if (is_a(value, JL_VARARG))
        return TERM(TERM_VARARG, 0, NULL, value_term(FIELD(value, VARARG, T), below),
                    value_term(FIELD(value, VARARG, N), below));
    if (is_a(value, JL_BOTTOM))
        return LEAF_TERM(TERM_BOTTOM, 0, NULL);
    if (is_a(value, JL_SVEC))
        return list_term(items_of(value, JL_SVEC), depth);
    if (is_a(value, JL_INTRINSIC))
        return TERM(TERM_INTRINSIC, 0, code_objects.intrinsic_name(*(const int32_t *)value),
                    value_term(type_of(value), below));
    if (is_a(value, JL_CODE_INSTANCE))
        return value_term(FIELD(value, CODE_INSTANCE, def), below);
    if (is_a(value, JL_INSTANCE))
        return TERM(TERM_INSTANCE, value, name_of_definition(value),
                    value_term(FIELD(value, INSTANCE, specTypes), below));
    return plain_term(value, type_of(value), depth);
}

static term_id value_term(uintptr_t value, int depth) {
    term_id known = terms_recall(value);
    if (known || !value || depth > DEEPEST)
        return known;
    return terms_remember(value, new_value_term(value, depth));
}

term_id term_of_value(uintptr_t value) { return value_term(value, 0); }

/* The statement only names a constant, so its value is left out unless it is a type or code. */
static term_id constant_term(uintptr_t value) {
    bool is_code = is_a(value, JL_DATATYPE) || is_a(value, JL_UNIONALL) || is_a(value, JL_UNION) ||
                   is_a(value, JL_BOTTOM) || is_a(value, JL_INTRINSIC);
    return is_code ? term_of_value(value)
                   : TERM(TERM_OBJECT, 0, NULL, term_of_value(type_of(value)));
}

term_id term_of_global(uintptr_t reference) {
    term_id known = terms_recall(reference);
    if (known)
        return known;
    struct global global = global_of_binding(FIELD(reference, GLOBAL, binding));
    term_id term = TERM(
        TERM_GLOBAL, global.is_constant, text_of_symbol(FIELD(reference, GLOBAL, name)),
        term_of_value(FIELD(reference, GLOBAL, mod)),
        global.is_constant ? constant_term(global.value) : term_of_value(global.declared_type));
    return terms_remember(reference, term);
}
