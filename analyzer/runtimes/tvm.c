/* TVM. A kernel NAME has two functions: "__tvm_ffi_NAME" checks the arguments, and "NAME_compute_"
 * does the work. */
#include "base/intern.h"
#include "base/patterns.h"
#include "runtimes/runtimes.h"

#define PRODUCER "TVM"
#define ENTRY "__tvm_ffi_"
#define BODY "_compute_"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY, "*/libtvm*"},
    {PART_MODULE, FRAME_COMPILER, "*/libtvm_compiler*"},
    {PART_FILE, FRAME_COMPILER, "*/tvm/driver/*.py|*/tvm/script/*.py"},
    {0},
};

static const struct call_rule calls[] = {
    {CALL_ALLOCATES, "allocates a kernel's workspace", "*TVMBackendAllocWorkspace", 3},
    {CALL_DISPATCHES, "runs a parallel loop's body", "*TVMBackendParallelLaunch"},
    {CALL_THROWS, "makes an error", "__tvm_set_raised*|*TVMFFIErrorSetRaised*"},
    {CALL_HARMLESS, NULL, "*TVMBackendFreeWorkspace|*TVMBackendParallelBarrier"},
    {0},
};

/* TVM's LLVM has no symbols, so stages are known only by the Python that calls it. */
static const struct stage_rule stages[] = {
    {STAGE_OPT, PART_NAME, "codegen_build", "[making IR and optimizing it]"},
    {STAGE_CODEGEN, PART_NAME, "Module.get_function|Module.time_evaluator|VirtualMachine.*",
     "[generating code and linking it]"},
    {STAGE_CODEGEN, PART_NAME, "Module.write_to_file|Module.inspect_source", "[generating code]"},
    {STAGE_FRONTEND, PART_FILE, "*/tvm/script/*.py|*/tvm/te/*.py|*/tvm/topi/*.py"},
    {STAGE_LOWERING, PART_FILE, "*/tvm/driver/*.py|*/tvm/ir/transform.py|*/tvm/*/schedule/*.py"},
    {0},
};

static const char *kernel_name(const char *symbol) {
    if (patterns_match(ENTRY "*", symbol) && symbol[strlen(ENTRY)])
        return intern(symbol + strlen(ENTRY));
    return patterns_match("*" BODY, symbol) && strlen(symbol) > strlen(BODY)
               ? intern_printf("%.*s", (int)(strlen(symbol) - strlen(BODY)), symbol)
               : NULL;
}

static void classify(struct frame *frame) {
    if (g_strcmp0(frame->producer, PRODUCER) != 0 &&
        (frame->producer || !kernel_name(frame->symbol)))
        return;
    const char *name = kernel_name(frame->function);
    frame->traits |= FRAME_COMPILED | FRAME_KERNEL;
    frame->traits |= !name                                        ? FRAME_LIBRARY
                     : patterns_match(ENTRY "*", frame->function) ? FRAME_STAND_IN
                                                                  : 0;
    frame->function = frame->name = name              ? name
                                    : frame->function ? frame->function
                                                      : intern("[parallel loop]");
    frame->file = NULL;
    frame->line = 0;
}

const struct runtime tvm_runtime = {
    .rules = rules,
    .calls = calls,
    .stages = stages,
    .callee_name = kernel_name,
    .classify = classify,
    .lineless_producer = PRODUCER,
    .heap = "tvm",
    .keeps_sizes = true,
};
