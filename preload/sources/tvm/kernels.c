/* Kernels' IR, and the tensors that they are called with. TVM's libraries put their functions in a
 * registry with a stable C interface, and a few of those are wrapped on their way in. */
#include <stdio.h>
#include <stdlib.h>

#include "base/after_fork.h"
#include "elf/patch.h"
#include "sources/jit/unlisted.h"
#include "sources/libc/blocks.h"
#include "sources/tvm/tvm.h"
#include "store/catalog.h"
#include "store/file.h"
#include "unwind/jit.h"

/* ---- The interface of tvm-ffi ---- */

enum {
    IS_TENSOR_POINTER = 7,
    IS_C_STRING = 8,
    IS_SMALL_STRING = 11,
    IS_FIRST_OBJECT = 64,
    IS_STRING = 65,
    IS_FUNCTION = 68,
    IS_TENSOR = 70,
    IS_MODULE = 73
};
enum { OBJECT_HEADER = 24, LONGEST_SYMBOL = 256 };

#define ENTRY "__tvm_ffi_"

struct value {
    int32_t type;
    uint32_t small_size;
    void *pointer;
};

struct text {
    const char *bytes;
    size_t size;
};

struct registration {
    struct text name, documentation, metadata;
    int64_t flags;
    struct value function;
};

typedef int packed_function(void *self, const struct value *arguments, int32_t count,
                            struct value *result);

/* X(result, name, parameters) */
#define INTERFACE(X)                                                                               \
    X(int, FunctionCreate,                                                                         \
      (void *self, packed_function *call, void (*destroy)(void *self), void **made))               \
    X(int, FunctionCall,                                                                           \
      (void *function, const struct value *arguments, int32_t count, struct value *result))        \
    X(int, FunctionGetGlobal, (const struct text *name, void **function))                          \
    X(void, ErrorMoveFromRaised, (void **error))                                                   \
    X(int, ObjectIncRef, (void *object))                                                           \
    X(int, ObjectDecRef, (void *object))

#define MEMBER(result, name, parameters) result(*name) parameters;
static struct {
    INTERFACE(MEMBER)
    int (*add_global)(const struct registration *registration, int may_replace);
} ffi;

static struct text text_of(const struct value *value) {
    if (value->type == IS_C_STRING)
        return (struct text){value->pointer, strlen(value->pointer)};
    if (value->type == IS_SMALL_STRING)
        return (struct text){(const char *)&value->pointer, value->small_size};
    return value->type == IS_STRING ? *(const struct text *)((char *)value->pointer + OBJECT_HEADER)
                                    : (struct text){"", 0};
}

static bool text_is(struct text text, const char *literal) {
    return text.size == strlen(literal) && memcmp(text.bytes, literal, text.size) == 0;
}

static void drop(struct value value) {
    if (value.type >= IS_FIRST_OBJECT)
        ffi.ObjectDecRef(value.pointer);
}

/* Calls a function of the registry for ourselves. The result is empty if that failed. */
static struct value ask(const char *name, const struct value *arguments, int32_t count) {
    struct value result = {0};
    void *function = NULL, *error = NULL;
    if (ffi.FunctionGetGlobal(&(struct text){name, strlen(name)}, &function) != 0 ||
        (function && ffi.FunctionCall(function, arguments, count, &result) != 0))
        ffi.ErrorMoveFromRaised(&error);
    ffi.ObjectDecRef(error);
    ffi.ObjectDecRef(function);
    return result;
}

/* ---- Building ---- */

static struct table modules = {.hash_of = table_hash_of_key}; /* by address: the hash of its IR */

static void set_ir(const void *module, uint64_t hash) {
    if (!tracer_start() || !catalog_lock())
        return;
    if (modules.entries_and_shift || table_reset(&modules))
        table_put(&modules, (uintptr_t)module, hash);
    catalog_unlock();
}

static int build(void *original, const struct value *arguments, int32_t count,
                 struct value *module) {
    static unsigned builds;
    char name[LONGEST_SYMBOL];
    struct context *outer_job =
        context_begin_job(name, (size_t)snprintf(name, sizeof name, "module %u", ADD(builds, 1)));
    struct context *job = thread_context(CONTEXT_JOB);
    int status = ffi.FunctionCall(original, arguments, count, module);
    context_switch(CONTEXT_JOB, outer_job);
    if (status != 0 || module->type != IS_MODULE || !tracer_start())
        return status;
    const struct callee *outer = call_enter_tracer();
    struct value source =
        ask("ffi.ModuleInspectSource", (struct value[]){*module, {IS_C_STRING, 0, "ll"}}, 2);
    struct text text = text_of(&source);
    set_ir(module->pointer, text.size ? jit_add_ir(text.bytes, text.size) : 0);
    /* Names the job that built the module after the module's first kernel, which is known only now.
     */
    const char *kernel = memmem(text.bytes, text.size, "@" ENTRY, strlen("@" ENTRY));
    while (kernel && kernel[strcspn(kernel, "( \n")] != '(')
        kernel = strstr(kernel + 1, "@" ENTRY);
    if (kernel && job != outer_job)
        context_rename(job, kernel + 1, strcspn(kernel + 1, "("));
    drop(source);
    call_enter(outer);
    return status;
}

/* ---- Calling ---- */

enum { MOST_ARGUMENTS = 32 };

struct kernel {
    void *function;
    uint64_t ir_hash;
    struct kernel_argument {
        uint32_t id, generation;
    } arguments[MOST_ARGUMENTS];
    char symbol[LONGEST_SYMBOL];
};

/* A program may look its kernel up for each call, so ids go by what they stand for. */
static struct table ids = {.hash_of = table_hash_of_key};
static bool has_ids;

AFTER_FORK(forget_argument_ids) { has_ids = false; }

static uint32_t argument_id(const struct kernel *kernel, int32_t position) {
    uint64_t key = XXH3_64bits_withSeed(kernel->symbol, strlen(kernel->symbol),
                                        kernel->ir_hash + (uint64_t)position);
    if (!tracer_start() || !catalog_lock_briefly())
        return 0;
    has_ids = has_ids || table_reset(&ids);
    uint32_t id = has_ids ? (uint32_t)table_get(&ids, key) : 0;
    if (!id && has_ids) {
        id = file_next_id(ID_ARGUMENT);
        CATALOG_WRITE(RECORD_ARGUMENT, NUMBER(id), TEXT(kernel->symbol), NUMBER(position),
                      NUMBER(kernel->ir_hash));
        table_put(&ids, key, id);
    }
    catalog_unlock();
    return id;
}

static int call_kernel(void *pointer, const struct value *arguments, int32_t count,
                       struct value *result) {
    struct kernel *kernel = pointer;
    for (int32_t i = 0; i < count && i < MOST_ARGUMENTS; i++) {
        int32_t type = arguments[i].type;
        if (type != IS_TENSOR && type != IS_TENSOR_POINTER)
            continue;
        struct kernel_argument *known = &kernel->arguments[i];
        if (!known->id || known->generation != tracer.generation) {
            known->id = argument_id(kernel, i);
            known->generation = tracer.generation;
        }
        void **data =
            (void **)((char *)arguments[i].pointer + (type == IS_TENSOR ? OBJECT_HEADER : 0));
        if (known->id)
            heap_pass_to_kernel(*data, known->id, CALLER_FRAME);
    }
    return ffi.FunctionCall(kernel->function, arguments, count, result);
}

static void destroy_kernel(void *kernel) {
    ffi.ObjectDecRef(((struct kernel *)kernel)->function);
    free(kernel);
}

/* Returns whether the module holds compiled kernels. Its address alone does not tell: another
 * module may have taken the place of one that was built. */
static bool examine(const struct value *module, uint64_t *ir_hash) {
    struct value kind = ask("ffi.ModuleGetKind", module, 1);
    bool is_built = text_is(text_of(&kind), "llvm"), is_loaded = text_is(text_of(&kind), "library");
    *ir_hash =
        is_built && modules.entries_and_shift ? table_get(&modules, (uintptr_t)module->pointer) : 0;
    drop(kind);
    return is_built || is_loaded;
}

static void wrap_kernel(struct value *function, struct text name, uint64_t ir_hash) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return;
    *kernel = (struct kernel){function->pointer, ir_hash};
    (void)snprintf(kernel->symbol, LONGEST_SYMBOL, ENTRY "%.*s", (int)name.size, name.bytes);
    if (ffi.FunctionCreate(kernel, call_kernel, destroy_kernel, &function->pointer) != 0)
        free(kernel);
}

/* Wraps the registry's function that finds a module's function by name. TVM compiles a module at
 * the first such call. */
static int look_up(void *original, const struct value *arguments, int32_t count,
                   struct value *function) {
    uint64_t ir_hash = 0;
    const struct callee *outer = call_enter_tracer();
    bool has_kernels = count >= 2 && arguments[0].type == IS_MODULE && examine(arguments, &ir_hash);
    call_enter(outer);
    jit_expect_object_of(ir_hash);
    struct text name = has_kernels ? text_of(&arguments[1]) : (struct text){"", 0};
    struct context *outer_job = context_begin_job(name.bytes, name.size);
    int status = ffi.FunctionCall(original, arguments, count, function);
    context_switch(CONTEXT_JOB, outer_job);
    jit_expect_object_of(0);
    call_enter(&callee_tracer);
    if (status == 0 && has_kernels && function->type == IS_FUNCTION)
        wrap_kernel(function, name, ir_hash);
    call_enter(outer);
    return status;
}

/* ---- Getting in ---- */

static int add_global(const struct registration *registration, int may_replace) {
    bool builds = text_is(registration->name, "target.build.llvm");
    bool looks_up = text_is(registration->name, "ffi.ModuleGetFunction") ||
                    text_is(registration->name, "runtime.RPCTimeEvaluator");
    struct registration wrapped = *registration;
    if ((!builds && !looks_up) || wrapped.function.type != IS_FUNCTION ||
        ffi.FunctionCreate(registration->function.pointer, builds ? build : look_up, NULL,
                           &wrapped.function.pointer) != 0)
        return ffi.add_global(registration, may_replace);
    ffi.ObjectIncRef(registration->function.pointer);
    int status = ffi.add_global(&wrapped, may_replace);
    drop(wrapped.function);
    return status;
}

void tvm_attach_registry(const struct link_map *module) {
    static const char adder[] = "TVMFFIFunctionSetGlobalFromMethodInfo";
    if (ffi.add_global && dynamic_imports(module, adder) &&
        dynamic_imports(module, "__register_frame") && !jit_unlisted_watch(module))
        catalog_gap(GAP_UNNAMED,
                    "TVM's JIT could not be hooked, so its kernels have no names. Export them as "
                    "a library.");
    void *function = dynamic_find_in(module, adder).address;
    if (!function)
        return;
    bool usable = !ffi.add_global;
#define FIND(result, name, parameters)                                                             \
    usable = usable && (ffi.name = dynamic_find_in(module, "TVMFFI" #name).address);
    INTERFACE(FIND)
    if (!usable || !patch_function(function, add_global, (void **)&ffi.add_global))
        catalog_note("%s could not be hooked, so the trace has no IR of TVM's kernels.",
                     module->l_name);
}
