/* LLVM's stages and passes, in any program that has it. */
#include "base/intern.h"
#include "base/patterns.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"

static const struct stage_rule stages[] = {
    {STAGE_OPT, PART_NAME, "llvm::PassManager::run", "[pass manager]", true},
    {STAGE_CODEGEN, PART_NAME, "llvm::orc::*Compiler::operator()|llvm::MCJIT::emitObject",
     "[setting passes up]"},
    {STAGE_CODEGEN, PART_NAME, "llvm::AsmPrinter::doFinalization", "[writing the object]"},
    {STAGE_CODEGEN, PART_NAME,
     "llvm::legacy::PassManagerImpl::run|llvm::MachineFunctionPass::runOnFunction",
     "[pass manager]", true},
    {STAGE_LINK, PART_NAME,
     "llvm::RuntimeDyld::*|llvm::jitlink::link|llvm::jitLinkForORC|llvm::orc::*LinkingLayer::emit|"
     "llvm::MCJIT::finalizeLoadedModules",
     "[loading objects]"},
    {STAGE_FRONTEND, PART_NAME, "llvm::parseIR*|clang::ParseAST", NULL, true},
    {STAGE_LOWERING, PART_NAME,
     "clang::CodeGen::CodeGenModule::EmitGlobal*|clang::CodeGen::CodeGenModule::Release"},
    {0},
};

/* Returns the name of the pass, which is the second of PassModel's template arguments. */
static const char *modelled_pass(const char *function) {
    const char *start = NULL;
    int depth = 0;
    for (const char *at = function; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (start && (depth == 0 || (depth == 1 && *at == ',')))
            return name_shorten(intern_printf("%.*s", (int)(at - start), start));
        if (depth == 1 && *at == ',' && at[1])
            start = at + 2;
    }
    return NULL;
}

static const char *pass_name(const struct frame *frame) {
    const char *name = frame->name, *pass = NULL;
    if (patterns_match("llvm::detail::PassModel::run", name))
        pass = modelled_pass(frame->function);
    else if (patterns_match("*Pass::run|*::runOnFunction|*::runOnMachineFunction|*::runOnModule|*::"
                            "runOnLoop|*::runOnSCC",
                            name))
        pass = intern_printf("%.*s", (int)(strrchr(name, ':') - 1 - name), name);
    if (!pass || patterns_match("*Manager|*Adaptor|*RepeatedPass|*WrapperPass|llvm::"
                                "MachineFunctionPass|llvm::FunctionPass",
                                pass))
        return NULL;
    return intern(pass + (g_str_has_prefix(pass, "llvm::") ? strlen("llvm::") : 0));
}

const struct runtime llvm_runtime = {
    .stages = stages, .stages_need_no_jit = true, .pass_name = pass_name};
