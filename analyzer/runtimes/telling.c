#include "runtimes/telling.h"

#include "base/patterns.h"
#include "runtimes/runtimes.h"

static const char *const storage_functions[] = {
    /* Julia */
    "Array|GenericMemory|similar|_similar_*|_array_for|array_new_memory|_string_n|StringVector|"
    "StringMemory|new_as_memoryref|_|_#*",
    /* C++ */
    "std::*allocator::allocate|__gnu_cxx::new_allocator::allocate|std::*allocator_traits::allocate|"
    "std::*::_M_allocate|std::*::_M_get_node|std::*::_M_create|std::*__libcpp_*|"
    "std::*__allocate_at_least",
    /* Rust */
    "alloc::alloc::*|alloc::raw_vec::finish_grow|<alloc::alloc::Global as *",
    /* CPython and NumPy */
    "*PyObject_Malloc|*PyObject_Calloc|*PyObject_Realloc|*PyMem_*|*PyObject_GC_*|*PyObject_New*|"
    "*PyType_*Alloc*|gc_alloc|PyDataMem_*|PyArray_New*|default_malloc|default_calloc|"
    "*npy_alloc_cache*",
    /* Numba */
    "NRT_Allocate*|NRT_MemInfo_alloc*|NRT_MemInfo_new*|nrt_malloc_*|nrt_allocate_*",
};

bool frame_only_gets_storage(const struct frame *frame) {
    for (size_t i = 0; i < G_N_ELEMENTS(storage_functions); i++)
        if (patterns_match(storage_functions[i], frame->name))
            return true;
    return false;
}

bool frame_is_implicit_operation(const struct frame *frame) {
    if (patterns_match("__*__|*.__*__", frame->name))
        return !patterns_match("*__call__|*__init__|*__new__|*__get__|*__finalize__", frame->name);
    return patterns_match("unaliascopy|*::operator+|*::operator+=|*::operator=|*::clone",
                          frame->name);
}
