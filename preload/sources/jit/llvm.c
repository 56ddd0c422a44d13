/* Hooks an LLVM that is a shared library. It copies the optimized IR of each module that ORC
 * compiles into the trace, as text, and notes which function LLVM's passes are working on. */
#include "elf/patch.h"
#include "record/call.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/jit.h"

/* llvm::orc::SimpleCompiler::operator()(llvm::Module &), which turns final IR into machine code. */
#define COMPILE "_ZN4llvm3orc14SimpleCompilerclERNS_6ModuleE"

/* llvm::PassManager<Function>::run and its like for a module, which optimize, and
 * FPPassManager::runOnFunction, which generates code. */
#define OPTIMIZE "_ZN4llvm11PassManagerINS_8FunctionENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_"
#define OPTIMIZE_MODULE                                                                            \
    "_ZN4llvm11PassManagerINS_6ModuleENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_"
#define GENERATE "_ZN4llvm13FPPassManager13runOnFunctionERNS_8FunctionE"

/* llvm::ModuleToFunctionPassAdaptor::run. Julia 1.10 has its own copies of both pass managers' run,
 * so only this shows which module it optimizes. */
#define OPTIMIZE_EACH                                                                              \
    "_ZN4llvm27ModuleToFunctionPassAdaptor3runERNS_6ModuleERNS_15AnalysisManagerIS1_JEEE"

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
    void *(*optimize_module)(void *result, void *passes, void *module, void *analyses);
    void *(*optimize_each)(void *result, void *adaptor, void *module, void *analyses);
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

/* True for the small functions that Julia puts beside the one that a module was made for. */
static bool is_adapter(void *function) {
    static const char *const prefixes[] = {"jfptr_",  "tojlinvoke", "jlplt_",
                                           "jlcapi_", "j_",         "j1_"};
    size_t size = 0;
    const char *name = llvm.GetValueName2(function, &size);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (size >= strlen(prefixes[i]) && memcmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Work on a whole module is for its function, if it defines just one. Returns the outer job. */
static struct context *begin_module_job(void *module) {
    void *only = NULL;
    for (void *each = llvm.GetFirstFunction(module); each; each = llvm.GetNextFunction(each)) {
        if (!llvm.GetFirstBasicBlock(each) || is_adapter(each))
            continue;
        if (only)
            return thread_context(CONTEXT_JOB);
        only = each;
    }
    return only ? begin_job(only) : thread_context(CONTEXT_JOB);
}

static void *compile(void *result, void *compiler, void *module) {
    if (tracer_start())
        keep(module);
    struct context *outer = begin_module_job(module);
    result = llvm.compile(result, compiler, module);
    context_switch(CONTEXT_JOB, outer);
    return result;
}

static void *optimize_module(void *result, void *passes, void *module, void *analyses) {
    struct context *outer = begin_module_job(module);
    result = llvm.optimize_module(result, passes, module, analyses);
    context_switch(CONTEXT_JOB, outer);
    return result;
}

static void *optimize_each(void *result, void *adaptor, void *module, void *analyses) {
    struct context *outer = begin_module_job(module);
    result = llvm.optimize_each(result, adaptor, module, analyses);
    context_switch(CONTEXT_JOB, outer);
    return result;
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
             !patch_named(module, OPTIMIZE_MODULE, optimize_module,
                          (void **)&llvm.optimize_module) ||
             !patch_named(module, OPTIMIZE_EACH, optimize_each, (void **)&llvm.optimize_each) ||
             !patch_named(module, GENERATE, generate, (void **)&llvm.generate))
        catalog_note("LLVM's passes could not be hooked, so some are charged to no function.");
}

const struct source llvm_source = {.on_module = attach};
