/* Hooks an LLVM that is a shared library. It copies the optimized IR of each module that ORC
 * compiles into the trace, as text, and notes which function LLVM's passes are working on. */
#include "elf/patch.h"
#include "record/call.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/jit.h"

/* llvm::orc::SimpleCompiler::operator()(llvm::Module &), which turns final IR into machine code. */
#define COMPILE "_ZN4llvm3orc14SimpleCompilerclERNS_6ModuleE"

/* llvm::PassManager<Function>::run, which optimizes, and FPPassManager::runOnFunction, which
 * generates code. */
#define OPTIMIZE "_ZN4llvm11PassManagerINS_8FunctionENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_"
#define GENERATE "_ZN4llvm13FPPassManager13runOnFunctionERNS_8FunctionE"

/* LLVM's C interface: X(result, name, parameters). All its references are pointers. */
#define INTERFACE(X)                                                                               \
    X(void *, GetModuleContext, (void *module))                                                    \
    X(void *, GetFirstFunction, (void *module))                                                    \
    X(void *, GetNextFunction, (void *function))                                                   \
    X(void *, GetFirstBasicBlock, (void *function))                                                \
    X(void *, GetNextBasicBlock, (void *block))                                                    \
    X(void *, GetFirstInstruction, (void *block))                                                  \
    X(void *, GetNextInstruction, (void *instruction))                                             \
    X(void *, IsACallInst, (void *instruction))                                                    \
    X(void *, IsAIntrinsicInst, (void *instruction))                                               \
    X(void *, InstructionGetDebugLoc, (void *instruction))                                         \
    X(void, InstructionSetDebugLoc, (void *instruction, void *location))                           \
    X(unsigned, DILocationGetLine, (void *location))                                               \
    X(unsigned, DILocationGetColumn, (void *location))                                             \
    X(void *, DILocationGetScope, (void *location))                                                \
    X(void *, DILocationGetInlinedAt, (void *location))                                            \
    X(void *, DIBuilderCreateDebugLocation, (void *, unsigned, unsigned, void *, void *))          \
    X(const char *, GetValueName2, (void *value, size_t *size))                                    \
    X(char *, PrintModuleToString, (void *module))                                                 \
    X(void, DisposeMessage, (char *text))

#define MEMBER(result, name, parameters) result(*name) parameters;
static struct {
    INTERFACE(MEMBER)
    void *(*compile)(void *result, void *compiler, void *module);
    void *(*optimize)(void *result, void *passes, void *function, void *analyses);
    bool (*generate)(void *passes, void *function);
} llvm;

/* Julia gives no columns, so two calls on one line could not be told apart. A serial number in the
 * column comes back in the line table, and changes no code. */
static void number_call(void *context, void *instruction, unsigned *serial) {
    enum { LAST_COLUMN = 65535 };
    if (!llvm.IsACallInst(instruction) || llvm.IsAIntrinsicInst(instruction))
        return;
    void *old = llvm.InstructionGetDebugLoc(instruction);
    if (!old || llvm.DILocationGetColumn(old) || !llvm.DILocationGetLine(old))
        return;
    *serial = *serial % LAST_COLUMN + 1;
    void *numbered = llvm.DIBuilderCreateDebugLocation(context, llvm.DILocationGetLine(old),
                                                       *serial, llvm.DILocationGetScope(old),
                                                       llvm.DILocationGetInlinedAt(old));
    llvm.InstructionSetDebugLoc(instruction, numbered);
}

static void number_calls(void *context, void *function) {
    unsigned serial = 0;
    for (void *block = llvm.GetFirstBasicBlock(function); block;
         block = llvm.GetNextBasicBlock(block))
        for (void *each = llvm.GetFirstInstruction(block); each;
             each = llvm.GetNextInstruction(each))
            number_call(context, each, &serial);
}

static void keep(void *module) {
    const struct callee *outer = call_enter_tracer();
    for (void *each = llvm.GetFirstFunction(module); each; each = llvm.GetNextFunction(each))
        number_calls(llvm.GetModuleContext(module), each);
    char *text = llvm.PrintModuleToString(module);
    if (text)
        jit_add_ir(text, strlen(text));
    llvm.DisposeMessage(text);
    call_enter(outer);
}

static struct context *begin_job(void *function) {
    size_t size = 0;
    const char *name = llvm.GetValueName2(function, &size);
    return context_begin_job(name, size);
}

static void *compile(void *result, void *compiler, void *module) {
    if (tracer_start())
        keep(module);
    return llvm.compile(result, compiler, module);
}

static void *optimize(void *result, void *passes, void *function, void *analyses) {
    struct context *outer = begin_job(function);
    result = llvm.optimize(result, passes, function, analyses);
    context_switch(CONTEXT_JOB, outer);
    return result;
}

static bool generate(void *passes, void *function) {
    struct context *outer = begin_job(function);
    bool changed = llvm.generate(passes, function);
    context_switch(CONTEXT_JOB, outer);
    return changed;
}

static void attach(const struct link_map *module) {
    void *function = dynamic_find_in(module, COMPILE).address;
    if (!function)
        return;
    bool usable = !llvm.compile;
#define FIND(result, name, parameters)                                                             \
    usable = usable && (llvm.name = dynamic_find_in(module, "LLVM" #name).address);
    INTERFACE(FIND)
    if (!usable || !patch_function(function, compile, (void **)&llvm.compile))
        catalog_note("The JIT in %s could not be hooked, so the trace has none of its IR.",
                     *module->l_name ? module->l_name : "the executable");
    else if (!patch_named(module, OPTIMIZE, optimize, (void **)&llvm.optimize) ||
             !patch_named(module, GENERATE, generate, (void **)&llvm.generate))
        catalog_note("LLVM's passes could not be hooked, so some are charged to no function.");
}

const struct source llvm_source = {.on_module = attach};
