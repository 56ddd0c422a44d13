/* Checks that the running Julia lays its objects out as objects.h says. The evidence is objects
 * that every Julia has, and Julia's own account of its fields. Neither exists until Julia has
 * loaded its system image, which is after the hooks are in place, so each reader of objects asks
 * here first. */
#include "sources/julia/objects.h"
#include "store/catalog.h"

/* The variables of libjulia that point to the known objects. */
enum known {
    DATATYPE,
    TYPENAME,
    UNIONALL,
    UNION,
    TYPEVAR,
    SVEC,
    MODULE,
    EXPR,
    LINE_NODE,
    METHOD,
    INSTANCE,
    ANY,
    VECTOR_OF_ANY,
    EMPTY_VECTOR,
    CORE,
    KNOWN_COUNT,
};

static const char *const known_names[KNOWN_COUNT] = {
    [DATATYPE] = "jl_datatype_type",
    [TYPENAME] = "jl_typename_type",
    [UNIONALL] = "jl_unionall_type",
    [UNION] = "jl_uniontype_type",
    [TYPEVAR] = "jl_tvar_type",
    [SVEC] = "jl_simplevector_type",
    [MODULE] = "jl_module_type",
    [EXPR] = "jl_expr_type",
    [LINE_NODE] = "jl_linenumbernode_type",
    [METHOD] = "jl_method_type",
    [INSTANCE] = "jl_method_instance_type",
    [ANY] = "jl_any_type",
    [VECTOR_OF_ANY] = "jl_array_any_type",
    [EMPTY_VECTOR] = "jl_an_empty_vec_any",
    [CORE] = "jl_core_module",
};

struct expected_field {
    enum known type;
    const char *owner, *name;
    size_t position;
};

static const struct expected_field fields_of_types[] = {
    {DATATYPE, "DataType", "name", TYPE_NAME},
    {DATATYPE, "DataType", "parameters", TYPE_PARAMETERS},
    {DATATYPE, "DataType", "hash", TYPE_HASH},
    {TYPENAME, "TypeName", "name", TYPENAME_SYMBOL},
    {TYPENAME, "TypeName", "module", TYPENAME_MODULE},
    {UNIONALL, "UnionAll", "var", UNIONALL_VARIABLE},
    {UNIONALL, "UnionAll", "body", UNIONALL_BODY},
    {UNION, "Union", "a", UNION_FIRST},
    {UNION, "Union", "b", UNION_REST},
    {TYPEVAR, "TypeVar", "name", TYPEVAR_SYMBOL},
    {0},
};

static const struct expected_field fields_of_code[] = {
    {EXPR, "Expr", "head", EXPR_HEAD},
    {EXPR, "Expr", "args", EXPR_ARGUMENTS},
    {LINE_NODE, "LineNumberNode", "line", LINE_NODE_LINE},
    {LINE_NODE, "LineNumberNode", "file", LINE_NODE_FILE},
    {METHOD, "Method", "name", METHOD_NAME},
    {METHOD, "Method", "file", METHOD_FILE},
    {METHOD, "Method", "line", METHOD_LINE},
    {INSTANCE, "MethodInstance", "def", INSTANCE_DEFINITION},
    {0},
};

static const uintptr_t *variables[KNOWN_COUNT];
static size_t (*field_offset)(uintptr_t type, int number); /* the first field's number is 1 */

static bool is_decided, has_types, has_code;

static uintptr_t known(enum known which) { return LOAD(*variables[which]); }

const char *julia_find_known_objects(const struct link_map *module) {
    for (size_t i = 0; i < KNOWN_COUNT; i++)
        if (!(variables[i] = dynamic_find_first(known_names[i]).address))
            return known_names[i];
    field_offset = dynamic_find_in(module, "jl_get_field_offset").address;
    return field_offset ? NULL : "jl_get_field_offset";
}

/* Unlike strcmp on symbol_text, this is safe before the place of a symbol's text is confirmed. */
static bool is_symbol(uintptr_t object, const char *text) {
    const char *found = symbol_text(object);
    size_t length = strlen(text);
    return *found && sys_readable(((uintptr_t)found + length) & -(uintptr_t)WORD) &&
           memcmp(found, text, length + 1) == 0;
}

/* The number of the type's field of that name, or 0. The names are a vector of symbols, whose place
 * in the TypeName differs between versions. */
static int field_number(uintptr_t type, const char *name) {
    enum { WORDS_SEARCHED = 6, MOST_FIELDS = 64 };
    for (intptr_t i = 0; i < WORDS_SEARCHED; i++) {
        uintptr_t names = object_field(object_field(type, TYPE_NAME), i);
        uintptr_t count = object_type(names) == known(SVEC) ? object_field(names, SVEC_LENGTH) : 0;
        for (int j = 0; j < (int)count && count <= MOST_FIELDS; j++)
            if (is_symbol(object_field(names, SVEC_ITEMS + j), name))
                return j + 1;
    }
    return 0;
}

intptr_t julia_field_offset(uintptr_t type, const char *name) {
    int number = field_number(type, name);
    return number ? (intptr_t)field_offset(type, number) : -1;
}

static bool has_field_at(uintptr_t type, const char *name, size_t position) {
    return julia_field_offset(type, name) == (intptr_t)(position * WORD);
}

/* Each of the checks below returns the name of the first type whose layout differs, or NULL. */

static const char *check_fields(const struct expected_field *fields) {
    for (; fields->name; fields++)
        if (!has_field_at(known(fields->type), fields->name, fields->position))
            return fields->owner;
    return NULL;
}

static const char *check_types(void) {
    uintptr_t datatype = known(DATATYPE), name = object_field(datatype, TYPE_NAME);
    if (!datatype || object_type(datatype) != datatype || object_type(name) != known(TYPENAME))
        return "DataType";
    if (!is_symbol(object_field(name, TYPENAME_SYMBOL), "DataType"))
        return "Symbol";
    uintptr_t core = object_field(name, TYPENAME_MODULE);
    if (core != known(CORE) || !is_symbol(object_field(core, MODULE_SYMBOL), "Core") ||
        object_type(object_field(core, MODULE_PARENT)) != known(MODULE))
        return "Module";
    uintptr_t parameters = object_field(known(VECTOR_OF_ANY), TYPE_PARAMETERS);
    if (object_field(parameters, SVEC_LENGTH) != 2 ||
        object_field(parameters, SVEC_ITEMS) != known(ANY))
        return "SimpleVector";
    return check_fields(fields_of_types);
}

/* A vector is either a struct of a reference, which takes two words, and a size; or it has no
 * fields and holds its data, its length and its flags. Sets julia.vector_length. */
static const char *check_vectors(void) {
    enum { SECOND_WORD = 1, THIRD_WORD = 2 };
    uintptr_t type = known(VECTOR_OF_ANY), empty = known(EMPTY_VECTOR);
    bool is_struct = field_number(type, "ref");
    julia.vector_length = is_struct ? THIRD_WORD : SECOND_WORD;
    bool fits = object_type(empty) == type && !object_field(empty, julia.vector_length) &&
                object_field(empty, is_struct ? SECOND_WORD : THIRD_WORD) &&
                (!is_struct ||
                 (has_field_at(type, "ref", ARRAY_DATA) && has_field_at(type, "size", THIRD_WORD)));
    return fits ? NULL : "Array";
}

/* While Julia is starting, a difference may only mean that its objects are not complete yet. */
SLOW static void decide(bool has_started) {
    if (!known(DATATYPE))
        return;
    const char *in_types = check_types(), *in_code = in_types;
    in_code = in_code ? in_code : check_fields(fields_of_code);
    in_code = in_code ? in_code : check_vectors();
    if (in_code && !has_started)
        return;
    STORE(has_types, !in_types);
    STORE(has_code, !in_code);
    if (__atomic_exchange_n(&is_decided, true, __ATOMIC_ACQ_REL))
        return;
    if (in_types)
        julia_give_up_deaths(NULL);
    if (in_types)
        catalog_gap(
            GAP_RUNTIME,
            "Julia %s lays out its %s in an unknown way, so its objects are not read. Types "
            "and deaths are missing, and sizes and lines may be wrong. " JULIA_REMEDY,
            julia.version, in_types);
    else if (in_code)
        catalog_gap(
            GAP_UNNAMED,
            "Julia %s lays out its %s in an unknown way, so its definitions are not read. "
            "Lines may be wrong in top-level macro calls and in edited files, and compiling "
            "is charged to no function. " JULIA_REMEDY,
            julia.version, in_code);
}

bool julia_can_read_types(void) {
    if (!LOAD(is_decided))
        decide(false);
    return LOAD(has_types);
}

bool julia_can_read_code(void) {
    julia_decide_layout();
    return LOAD(has_code);
}

void julia_decide_layout(void) {
    if (!LOAD(is_decided))
        decide(true);
}
