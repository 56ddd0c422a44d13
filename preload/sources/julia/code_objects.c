#include "sources/julia/code_objects.h"

#include "store/catalog.h"

struct code_objects code_objects;

#define VARIABLE_NAME(name, variable) "jl_" #variable "_type",
static const char *const variable_names[] = {CODE_TYPES(VARIABLE_NAME)};

#define FIELD_ROW(type, field) {JL_##type, #field},
static const struct {
    enum code_type type;
    const char *name;
} fields[] = {CODE_FIELDS(FIELD_ROW)};

static const uintptr_t *variables[CODE_TYPE_COUNT], *main_module, *base_module, *core_module;

/* The name of something that is needed, and that this Julia lacks. */
static const char *missing;

static void *require(const char *name) {
    void *address = dynamic_find_first(name).address;
    missing = address ? missing : name;
    return address;
}

void code_objects_find(void) {
    for (size_t i = 0; i < CODE_TYPE_COUNT; i++)
        variables[i] = i < FIRST_OPTIONAL_TYPE ? require(variable_names[i])
                                               : dynamic_find_first(variable_names[i]).address;
    main_module = require("jl_main_module");
    base_module = require("jl_base_module");
    core_module = require("jl_core_module");
    code_objects.field_offset = require("jl_get_field_offset");
    code_objects.is_precompiling = require("ijl_generating_output");
    code_objects.intrinsic_name = require("ijl_intrinsic_name");
    code_objects.find_symbol = require("ijl_symbol_lookup");
    code_objects.find_binding = require("jl_get_module_binding");
    if (variables[JL_DEBUG_INFO])
        code_objects.location = require("jl_uncompress1_codeloc");
}

static void find_fields(void) {
    for (size_t i = 0; i < CODE_TYPE_COUNT; i++)
        code_objects.types[i] = variables[i] ? *variables[i] : 0;
    for (size_t i = 0; i < CODE_FIELD_COUNT; i++) {
        uintptr_t type = code_objects.types[fields[i].type];
        code_objects.offsets[i] = type ? julia_field_offset(type, fields[i].name) : -1;
        if (code_objects.offsets[i] < 0 && i < FIRST_OPTIONAL_FIELD)
            missing = fields[i].name;
    }
    code_objects.main_module = *main_module;
    code_objects.base_module = *base_module;
    code_objects.core_module = *core_module;
}

bool code_objects_are_known(void) {
    static bool is_decided;
    if (!julia.small_types || !julia.symbol_type || !julia_can_read_code() || !catalog_lock())
        return false;
    bool is_first = !is_decided;
    if (is_first && !missing)
        find_fields();
    is_decided = true;
    catalog_unlock();
    if (is_first && missing)
        catalog_note("Julia %s has no '%s', so the trace has none of its typed code. " JULIA_REMEDY,
                     julia.version, missing);
    return !missing;
}

/* From Julia 1.12 on, a binding has a partition for each range of worlds, the latest first. The
 * partition of an imported name holds either the constant or the binding that it came from. */
static struct global global_of_partition(uintptr_t binding) {
    enum { KIND_MASK = 15, KIND_VARIABLE = 2, EXPORTED = 16, LONGEST_CHAIN = 16 };
    struct global global = {0};
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        uintptr_t partition = FIELD(binding, BINDING, partitions);
        if (!is_a(partition, JL_PARTITION))
            break;
        uintptr_t kind = FIELD(partition, PARTITION, kind),
                  held = FIELD(partition, PARTITION, restriction);
        global.is_exported |= i == 0 && kind & EXPORTED;
        if (is_a(held, JL_BINDING)) {
            binding = held;
            continue;
        }
        global.is_constant = held && (kind & KIND_MASK) != KIND_VARIABLE;
        *(global.is_constant ? &global.value : &global.declared_type) = held;
        break;
    }
    return global;
}

struct global global_of_binding(uintptr_t binding) {
    enum { CONSTANT = 1, EXPORTED = 2 };
    if (!is_a(binding, JL_BINDING))
        return (struct global){0};
    if (HAS_FIELD(BINDING, partitions))
        return global_of_partition(binding);
    struct global global = {.is_exported =
                                NARROW_FIELD(uint8_t, binding, BINDING, flags) & EXPORTED};
    uintptr_t owner = FIELD(binding, BINDING, owner);
    if (!is_a(owner, JL_BINDING))
        return global;
    if (NARROW_FIELD(uint8_t, owner, BINDING, flags) & CONSTANT)
        global.value = FIELD(owner, BINDING, value);
    global.is_constant = global.value;
    global.declared_type = global.is_constant ? 0 : FIELD(owner, BINDING, ty);
    return global;
}
