/* Reads the objects that Julia's typed code is made of. Types are found by the names of Julia's
 * variables, and fields by their own names, so nothing here depends on a version.
 *
 * Unlike those of objects.h, these reads are not probed: a function has thousands of them. They are
 * for objects that Julia holds alive, on a thread that a collection would have to wait for. Check
 * an object's type with is_a before reading a field of it. */
#ifndef PRELOAD_JULIA_CODE_OBJECTS_H
#define PRELOAD_JULIA_CODE_OBJECTS_H

#include "sources/julia/objects.h"

/* X(NAME, the variable without "jl_" and "_type"). A Julia may lack the last few. */
/* clang-format off */
#define CODE_TYPES(X) \
    X(DATATYPE, datatype) X(TYPENAME, typename) X(UNION, uniontype) X(UNIONALL, unionall) \
    X(TYPEVAR, tvar) X(VARARG, vararg) X(BOTTOM, typeofbottom) X(SYMBOL, symbol) \
    X(STRING, string) X(MODULE, module) X(SVEC, simplevector) X(VECTOR_OF_ANY, array_any) \
    X(VECTOR_OF_SYMBOL, array_symbol) X(VECTOR_OF_INT32, array_int32) X(ANY, any) \
    X(FUNCTION, function) X(BUILTIN, builtin) X(INTRINSIC, intrinsic) X(METHOD, method) \
    X(INSTANCE, method_instance) X(CODE_INSTANCE, code_instance) X(CODE_INFO, code_info) \
    X(EXPR, expr) X(RESULT, ssavalue) X(ARGUMENT, argument) X(SLOT, slotnumber) \
    X(GLOBAL, globalref) X(BINDING, binding) X(QUOTE, quotenode) X(PHI, phinode) \
    X(CATCH_PHI, phicnode) X(UPSILON, upsilonnode) X(PI, pinode) X(GOTO, gotonode) \
    X(GOTO_IF_NOT, gotoifnot) X(RETURN, returnnode) X(LINE_INFO, lineinfonode) \
    X(ENTER, enternode) X(DEBUG_INFO, debuginfo) X(PARTITION, binding_partition)
/* clang-format on */

#define CODE_TYPE_NAME(name, variable) JL_##name,
enum code_type { CODE_TYPES(CODE_TYPE_NAME) CODE_TYPE_COUNT, FIRST_OPTIONAL_TYPE = JL_ENTER };

/* X(TYPE, field). A Julia may lack the fields from LINE_INFO's on. */
/* clang-format off */
#define CODE_FIELDS(X) \
    X(DATATYPE, super) X(DATATYPE, instance) X(DATATYPE, flags) X(TYPENAME, wrapper) \
    X(TYPENAME, flags) X(TYPEVAR, lb) X(TYPEVAR, ub) X(VARARG, T) X(VARARG, N) X(METHOD, module) \
    X(METHOD, nargs) X(METHOD, isva) X(INSTANCE, specTypes) X(INSTANCE, cache) \
    X(CODE_INSTANCE, def) X(CODE_INSTANCE, next) X(CODE_INSTANCE, rettype) \
    X(CODE_INSTANCE, inferred) X(CODE_INSTANCE, specptr) X(CODE_INFO, code) \
    X(CODE_INFO, ssavaluetypes) X(CODE_INFO, slotnames) X(RESULT, id) X(ARGUMENT, n) X(SLOT, id) \
    X(GLOBAL, mod) X(GLOBAL, name) X(GLOBAL, binding) X(BINDING, value) X(BINDING, flags) \
    X(QUOTE, value) X(PHI, edges) X(PHI, values) X(CATCH_PHI, values) X(UPSILON, val) X(PI, val) \
    X(PI, typ) X(GOTO, label) X(GOTO_IF_NOT, cond) X(GOTO_IF_NOT, dest) X(RETURN, val) \
    X(LINE_INFO, method) X(LINE_INFO, file) X(LINE_INFO, line) X(LINE_INFO, inlined_at) \
    X(CODE_INFO, linetable) X(CODE_INFO, codelocs) X(CODE_INFO, debuginfo) X(BINDING, owner) \
    X(BINDING, ty) X(BINDING, partitions) X(ENTER, catch_dest) X(ENTER, scope) \
    X(DEBUG_INFO, def) X(DEBUG_INFO, linetable) X(DEBUG_INFO, edges) X(DEBUG_INFO, codelocs) \
    X(PARTITION, restriction) X(PARTITION, kind)
/* clang-format on */

#define CODE_FIELD_NAME(type, field) FIELD_##type##_##field,
enum code_field {
    CODE_FIELDS(CODE_FIELD_NAME) CODE_FIELD_COUNT,
    FIRST_OPTIONAL_FIELD = FIELD_LINE_INFO_method
};

/* One entry of a DebugInfo's compressed table. */
struct code_location {
    int32_t line, edge, statement;
};

extern struct code_objects {
    uintptr_t types[CODE_TYPE_COUNT];   /* 0 for a type that this Julia lacks */
    intptr_t offsets[CODE_FIELD_COUNT]; /* in bytes; -1 for a field that this Julia lacks */
    uintptr_t main_module, base_module, core_module;

    /* Functions of Julia's that neither allocate nor wait. */
    size_t (*field_offset)(uintptr_t type, int number);
    int (*is_precompiling)(void);
    const char *(*intrinsic_name)(int number);
    uintptr_t (*find_symbol)(const char *text);
    uintptr_t (*find_binding)(uintptr_t module, uintptr_t symbol, int creates);
    struct code_location (*location)(uintptr_t table, size_t statement); /* NULL before 1.12 */
} code_objects;

/* Looks Julia's variables and functions up. Call it once, when Julia's libraries are loaded. */
void code_objects_find(void);

/* True if typed code can be read. The first call finds the fields, so Julia must have started. If
 * something is missing, it notes that in the trace. */
bool code_objects_are_known(void);

static inline uintptr_t word_of(uintptr_t object, size_t index) {
    return LOAD(((const uintptr_t *)object)[index]);
}

static inline uintptr_t type_of(uintptr_t object) {
    return type_of_tag(julia_tag_of((const void *)object));
}

static inline bool is_a(uintptr_t object, enum code_type type) {
    return object && type_of(object) == code_objects.types[type];
}

/* A field that is one word wide; 0 if this Julia lacks it. */
static inline uintptr_t field_word(uintptr_t object, enum code_field field) {
    intptr_t offset = code_objects.offsets[field];
    return offset < 0 ? 0 : word_of(object + (uintptr_t)offset, 0);
}

#define FIELD(object, type, field) field_word(object, FIELD_##type##_##field)
#define NARROW_FIELD(c_type, object, type, field)                                                  \
    (*(const c_type *)((object) + (uintptr_t)code_objects.offsets[FIELD_##type##_##field]))
#define HAS_FIELD(type, field) (code_objects.offsets[FIELD_##type##_##field] >= 0)

/* NULL if the object is no symbol. */
static inline const char *text_of_symbol(uintptr_t object) {
    return is_a(object, JL_SYMBOL) ? (const char *)(object + (uintptr_t)SYMBOL_TEXT * WORD) : NULL;
}

/* The elements of a vector, or of a SimpleVector. */
struct items {
    uintptr_t data;
    size_t count;
};

static inline struct items items_of_vector(uintptr_t object) {
    return (struct items){word_of(object, ARRAY_DATA),
                          word_of(object, (size_t)julia.vector_length)};
}

/* There are none unless the object is of that type. */
static inline struct items items_of(uintptr_t object, enum code_type type) {
    if (!is_a(object, type))
        return (struct items){0};
    if (type == JL_SVEC)
        return (struct items){object + (uintptr_t)SVEC_ITEMS * WORD, word_of(object, SVEC_LENGTH)};
    return items_of_vector(object);
}

/* Both give 0 for an index that is out of range. */
static inline uintptr_t item_at(struct items items, size_t index) {
    return index < items.count ? word_of(items.data, index) : 0;
}

static inline int32_t int32_at(struct items items, size_t index) {
    return index < items.count ? ((const int32_t *)items.data)[index] : 0;
}

/* What is known of a global variable or constant in the latest world. */
struct global {
    bool is_constant, is_exported;
    uintptr_t value, declared_type; /* the first for a constant, the second for a variable; or 0 */
};

struct global global_of_binding(uintptr_t binding);

#endif
