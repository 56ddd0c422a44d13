/* Numba: its kernels, their wrappers, its runtime and its compiler. */
#include "base/intern.h"
#include "base/patterns.h"
#include "frames/names.h"
#include "runtimes/numba_names.h"
#include "runtimes/runtimes.h"

#define WRAPPERS "_ZN7cpython*|cfunc.*|__ufunc__.*|__gufunc__.*|.kernel.*"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY | FRAME_COMPILER, "*/libllvmlite*"},
    {PART_FILE, FRAME_LIBRARY | FRAME_COMPILER | FRAME_FOLDED, "<alloctrace>"},
    {0},
};

static const struct call_rule calls[] = {
    {CALL_ALLOCATES, "allocates an array or another of Numba's objects",
     "NRT_MemInfo_alloc*|NRT_Allocate*|NRT_MemInfo_new_varsize*|NRT_MemInfo_varsize_alloc"},
    {CALL_ALLOCATES, "resizes a list or set of Numba's",
     "NRT_MemInfo_varsize_realloc|NRT_Reallocate"},
    {CALL_ALLOCATES, "unboxes an argument",
     "NRT_adapt_*_from_python|NRT_meminfo_new_from_pyobject"},
    {CALL_MAY_ALLOCATE, "may grow a typed list or dict",
     "numba_list_new|numba_list_append|numba_list_resize|numba_dict_new*|numba_dict_insert*"},
    {CALL_MAY_ALLOCATE, "makes a Python object of an array", "NRT_adapt_ndarray_to_python*"},
    {CALL_DISPATCHES, "runs a parallel loop's body", "numba_parallel_for"},
    {CALL_HARMLESS, NULL,
     "NRT_incref|NRT_decref|NRT_MemInfo_call_dtor|NRT_MemInfo_data*|NRT_MemInfo_varsize_free|NRT_"
     "Free|Py_IncRef|Py_DecRef|numba_gil_*|PyEval_SaveThread|PyEval_RestoreThread"},
    {0},
};

/* Numba reports as LLVM's time all that runs under llvmlite's lock, so these rules do the same. */
static const struct stage_rule stages[] = {
    {STAGE_CODEGEN, PART_NAME, "LLVMPY_FinalizeObject|LLVMPY_Get*Address|LLVMPY_TargetMachineEmit*",
     ""},
    {STAGE_LINK, PART_NAME, "LLVMPY_LinkModules|LLVMPY_CloneModule|LLVMPY_AddSymbol", ""},
    {STAGE_OPT, PART_NAME, "LLVMPY_*", ""},
    {STAGE_OPT, PART_NAME, "_lib_fn_wrapper.__call__", "[binding overhead]"},
    {STAGE_OTHER, PART_NAME,
     "CompilerBase.compile_extra|CompilerBase.compile_ir|Dispatcher.compile"},
    {STAGE_INFERENCE, PART_NAME, "type_inference_stage|BaseTypeInference.run_pass"},
    {STAGE_FRONTEND, PART_FILE, "*/numba/core/untyped_passes.py"},
    {STAGE_LOWERING, PART_FILE,
     "*/numba/core/typed_passes.py|*/numba/core/lowering.py|*/numba/np/ufunc/wrappers.py"},
    {0},
};

static void classify_script(struct frame *frame) {
    bool compiles =
        patterns_match("*/numba/core/compiler_lock.py|*/numba/core/decorators.py|*/numba/np/ufunc/"
                       "decorators.py|*/numba/np/ufunc/ufuncbuilder.py|*/llvmlite/*",
                       frame->file) ||
        (patterns_match("*/numba/*", frame->file) &&
         patterns_match("*._compile_for_args|*.compile|*.add", frame->name));
    frame->traits |= compiles ? FRAME_COMPILER : 0;
}

/* "numba.np.arrayobj.ol_np_ones.<locals>.impl" is "ol_np_ones". */
static const char *overload_name(const char *name) {
    const char *locals = strstr(name, ".<locals>"), *end = locals ? locals : name + strlen(name);
    const char *dot = memrchr(name, '.', (size_t)(end - name)), *start = dot ? dot + 1 : name;
    return intern_printf("%.*s", (int)(end - start), start);
}

static void classify_kernel(struct frame *frame) {
    /* The debug data of an inlined wrapper has its symbol for a name. */
    bool is_wrapper = patterns_match(WRAPPERS, frame->inlined ? frame->function : frame->symbol);
    const char *demangled = frame->function ? numba_demangle(frame->function) : NULL;
    frame->function = demangled ? demangled : frame->function;
    frame->name = frame->function ? name_shorten(frame->function) : NULL;
    frame->traits |= (is_wrapper ? FRAME_STAND_IN : 0) | (frame->file ? 0 : FRAME_KERNEL);
    if (patterns_match("numba.*|*.__numba_*", frame->function))
        frame->traits |= FRAME_LIBRARY;
    if (frame->name && patterns_match("numba.*", frame->function))
        frame->name = overload_name(frame->name);
    if ((is_wrapper && patterns_match("*.__numba_*", frame->function)) ||
        patterns_match("_call_allocator|_ol_array_allocate", frame->name))
        frame->traits |= FRAME_MACHINERY;
}

static void classify(struct frame *frame) {
    if (frame->traits & FRAME_SCRIPT) {
        classify_script(frame);
    } else if (patterns_match("*/numba/core/runtime/_nrt_python*|*/numba/_helperlib*",
                              frame->module)) {
        bool is_telling =
            !frame->inlined &&
            !patterns_match("NRT_Allocate*|NRT_Reallocate|NRT_MemInfo_new", frame->name);
        frame->traits |= FRAME_LIBRARY | FRAME_RUNTIME | (is_telling ? 0 : FRAME_MACHINERY);
    } else if (patterns_match(
                   "*/numba/_dispatcher*|*/numba/np/ufunc/*pool*|*/numba/np/ufunc/workqueue*",
                   frame->module)) {
        frame->traits |= FRAME_LIBRARY | FRAME_RUNTIME | FRAME_MACHINERY;
    } else if (frame->symbol && numba_demangle(frame->symbol)) {
        classify_kernel(frame);
    }
}

const struct runtime numba_runtime = {
    .rules = rules,
    .calls = calls,
    .stages = stages,
    .demangle = numba_demangle,
    .classify = classify,
    .heap = "nrt",
};
