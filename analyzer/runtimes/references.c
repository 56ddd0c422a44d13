#include "runtimes/references.h"

#include <glib.h>

#include "base/patterns.h"

#define ARRAYS "Vector{*|Matrix{*|Array{*|Memory{*|AtomicMemory{*|GenericMemory{*|Task"

static const struct {
    const char *heap;
    unsigned traits;
    const char *internal_types, *plain_types;
} heaps[] = {
    {"python", OBJECT_IS_MANAGED, "code|weakref|weakproxy|weakcallableproxy|weakref.*Type",
     "str|bytes|int"},
    {"julia", OBJECT_IS_MANAGED | OBJECT_IS_COLLECTED,
     "DataType|UnionAll|Union|TypeVar|Module|Method|GlobalRef|WeakRef|Core.TypeName|Core.Binding*|"
     "Core.Method*|Core.TypeMap*|Core.Code*|Core.DebugInfo|Core.TypeofVararg",
     "String|Memory{Float*|Memory{Int8}|Memory{Int16}|Memory{Int32}|Memory{Int64}|Memory{UInt*|"
     "Memory{Bool}|Memory{ComplexF*|Vector{Float*|Vector{Int8}|Vector{Int16}|Vector{Int32}|"
     "Vector{Int64}|Vector{UInt*|Vector{Bool}|Vector{ComplexF*|Matrix{Float*|Matrix{Int64}"},
    {"julia-runtime", OBJECT_IS_INTERNAL},
};

unsigned references_traits(const char *heap, const char *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(heaps); i++) {
        if (g_strcmp0(heap, heaps[i].heap) != 0)
            continue;
        if (!heaps[i].internal_types)
            return heaps[i].traits;
        bool is_array = !type || patterns_match(ARRAYS, type);
        return heaps[i].traits | (is_array ? OBJECT_IS_ARRAY : 0) |
               (patterns_match(heaps[i].internal_types, type) ? OBJECT_IS_INTERNAL : 0) |
               (patterns_match(heaps[i].plain_types, type) ? OBJECT_IS_PLAIN : 0);
    }
    return 0;
}

bool references_is_image(const char *path) { return patterns_match("*/compiled/v1.*/*", path); }

bool references_is_extension(const char *path) {
    return patterns_match("*.cpython-*.so|*.abi3.so", path);
}

bool references_is_main(const char *module) {
    return patterns_match("Main|Main.*|__main__", module);
}
