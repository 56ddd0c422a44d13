#include "runtimes/julia_calls.h"

#include "base/patterns.h"
#include "runtimes/julia_types.h"

/* Most of the runtime's names begin with "ijl_", and in an image are reached through "jlplt_". */
const struct call_rule julia_calls[] = {
    {CALL_HARMLESS, NULL,
     "*jl_box_bool|*jl_box_int8|*jl_box_uint8|*jl_gc_queue_*|*jl_subtype|*jl_isa|*jl_egal*|*jl_"
     "object_id*|"
     "*jl_excstack_state|*jl_enter_handler|*jl_pop_handler*|*jl_restore_excstack|*jl_get_pgcstack|"
     "julia.get_pgcstack|julia.pointer_from_objref|julia.write_barrier*|julia.safepoint|julia."
     "typeof|"
     "julia.gc_loaded|jl_f_isa|jl_f_typeof|jl_f_nfields|jl_f_isdefined|*jl_get_binding*"},
    {CALL_ALLOCATES, "boxes a value", "*jl_box_*"},
    {CALL_ALLOCATES, "allocates an object",
     "*jl_gc_pool_alloc*|*jl_gc_small_alloc|*jl_gc_big_alloc*|*jl_gc_alloc_typed|julia.gc_alloc_*|"
     "*jl_new_struct*|*jl_new_bits*|*jl_new_task*|jl_f__expr|jl_f_svec"},
    {CALL_ALLOCATES, "allocates an array's memory",
     "*jl_alloc_genericmemory*|*jl_genericmemory_copy*|jl_f_memorynew"},
    {CALL_ALLOCATES, "allocates an array",
     "*jl_alloc_array_*|*jl_new_array*|*jl_array_copy|*jl_array_copy_*_got|*jl_reshape_array*|*jl_"
     "ptr_to_array*|"
     "*jl_string_to_array*|*jl_string_to_genericmemory*|*jl_ptr_to_genericmemory*"},
    {CALL_ALLOCATES, "grows an array", "*jl_array_grow_*|*jl_array_sizehint*"},
    {CALL_ALLOCATES, "allocates a String", "*jl_alloc_string*|*jl_*_to_string*"},
    {CALL_ALLOCATES, "allocates a tuple", "jl_f_tuple"},
    {CALL_DISPATCHES, "a dynamic call, which may box its result",
     "*jl_apply_generic|*jl_invoke|jl_f__apply_*|jl_f__call_*|jl_f_invoke*|tojlinvoke*|julia."
     "call*"},
    {CALL_MAY_ALLOCATE, "may box a field",
     "jl_f_getfield|*jl_get_nth_field*|jl_f_arrayref|jl_f_memoryrefget"},
    {CALL_THROWS, NULL, "*jl_throw|*jl_rethrow*"},
    {CALL_THROWS, "makes an error and throws it",
     "*jl_error*|*jl_type_error*|*jl_bounds_error*|*jl_undefined_var_error|*jl_argument_error|"
     "*jl_has_no_field_error|jl_f_throw*|j_throw*|jlsys_throw*|julia_throw*|j_error_*|jlsys_error_*"
     "|"
     "julia_error_*|j__throw*|jlsys__throw*|julia__throw*"},
    {CALL_BY_NAME, NULL, "j_*|j1_*"},
    {0},
};

const char *julia_callee_within(const char *comment) {
    static const char *const callees[][2] = {
        {"*@ boot.jl:* within `Array`*", "ijl_new_array"},
        {"*@ array.jl:* within `copy`", "ijl_array_copy"},
        {"*@ array.jl:* within `_growend!`", "ijl_array_grow_end"},
        {"*@ array.jl:* within `_growbeg!`", "ijl_array_grow_beg"},
        {"*@ array.jl:* within `_growat!`", "ijl_array_grow_at"},
        {"*@ array.jl:* within `sizehint!`", "ijl_array_sizehint"},
        {"*@ reshapedarray.jl:* within `reshape`", "ijl_reshape_array"},
        {"*@ strings/string.jl:* within `_string_n`", "ijl_alloc_string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(callees); i++)
        if (patterns_match(callees[i][0], comment))
            return callees[i][1];
    return NULL;
}

/* LLVM makes a value's name unique by appending a number, so digits at the end of the name may or
 * may not belong to the type. Where that is not known, an ellipsis stands for them. */
static char *without_serial_number(const char *name) {
    GString *type = g_string_new(name);
    while (type->len && g_ascii_isdigit(type->str[type->len - 1]) &&
           !patterns_match(JULIA_PRIMITIVE_TYPES, type->str))
        g_string_truncate(type, type->len - 1);
    bool is_certain = !name[type->len] || patterns_match(JULIA_PRIMITIVE_TYPES, type->str) ||
                      julia_type_is_exported(type->str) ||
                      patterns_match("Box|RefValue", type->str);
    return g_string_free(g_string_append(type, is_certain ? "" : "…"), false);
}

static char *with_article(const char *verb, const char *type) {
    return g_strconcat(verb, strchr("AEIO", type[0]) ? " an " : " a ", type, NULL);
}

/* From 1.11 on, IR names the types that it allocates: as a global, or else in the value's name. */
static const char *type_in_text(const char *text) {
    const char *global = strstr(text, "@\"+"), *value = text[0] == '%' ? strstr(text, "::") : NULL;
    const char *start = global ? global + 3 : value && value < strchr(text, '=') ? value + 2 : NULL;
    g_autofree char *type = start ? g_strndup(start, strcspn(start, "#\"")) : NULL;
    if (!type || !*type)
        return NULL;
    if (!global) {
        g_autofree char *plain = without_serial_number(type);
        return julia_type_name(plain);
    }
    return julia_type_name(type + (g_str_has_prefix(type, "Main.Base.") ? strlen("Main.") : 0));
}

char *julia_explain_allocator(const char *callee, const char *text, const char *type) {
    const char *boxed = strstr(callee, "jl_box_");
    if (boxed && !type) {
        g_autofree char *name = g_strdup(boxed + strlen("jl_box_"));
        int capitals = g_str_has_prefix(name, "uint") ? 2 : 1;
        for (int i = 0; i < capitals; i++)
            name[i] = g_ascii_toupper(name[i]);
        return *name ? with_article("boxes", name) : NULL;
    }
    if (strstr(callee, "jl_array_grow") || !(type || (type = type_in_text(text))))
        return NULL;
    if (strcmp(type, "Core.Box") == 0)
        return g_strdup("new Core.Box, for a captured variable");
    if (boxed || patterns_match(JULIA_PRIMITIVE_TYPES, type))
        return with_article("boxes", type);
    return g_strconcat("new ", type, NULL);
}
