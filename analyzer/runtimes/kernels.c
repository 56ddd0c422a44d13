/* The allocators that Numba's and TVM's kernels call in their IR. */
#include "runtimes/runtimes.h"

static const struct call_rule calls[] = {
    {CALL_ALLOCATES, "allocates an array or another of Numba's objects",
     "NRT_MemInfo_alloc*|NRT_Allocate*|NRT_MemInfo_new_varsize*|NRT_MemInfo_varsize_alloc"},
    {CALL_ALLOCATES, "resizes a list or set of Numba's",
     "NRT_MemInfo_varsize_realloc|NRT_Reallocate"},
    {CALL_MAY_ALLOCATE, "may grow a typed list or dict",
     "numba_list_new|numba_list_append|numba_list_resize|numba_dict_new*|numba_dict_insert*"},
    {CALL_HARMLESS, NULL,
     "NRT_incref|NRT_decref|NRT_MemInfo_call_dtor|NRT_MemInfo_data*|NRT_Free|*"
     "TVMBackendFreeWorkspace"},
    {CALL_ALLOCATES, "allocates a kernel's workspace", "*TVMBackendAllocWorkspace"},
    {0},
};

const struct runtime kernel_runtime = {.calls = calls};
