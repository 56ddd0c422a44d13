"""An LLVM JIT that tells no debugger of its code, as PostgreSQL's does not."""

# Runs `work` from each file of IR, in a JIT of its own.
HOST = """
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    for (int i = 1; i < count; i++) {
        LLVMOrcThreadSafeContextRef context = LLVMOrcCreateNewThreadSafeContext();
        LLVMMemoryBufferRef text;
        LLVMModuleRef module;
        LLVMOrcLLJITRef jit;
        LLVMOrcExecutorAddress work;
        if (LLVMCreateMemoryBufferWithContentsOfFile(arguments[i], &text, NULL) ||
            LLVMParseIRInContext(LLVMOrcThreadSafeContextGetContext(context), text, &module,
                                 NULL) ||
            LLVMOrcCreateLLJIT(&jit, NULL) ||
            LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                        LLVMOrcCreateNewThreadSafeModule(module, context)) ||
            LLVMOrcLLJITLookup(jit, &work, "work"))
            return 1;
        ((void (*)(void *(*)(size_t)))work)(malloc);
        LLVMOrcDisposeLLJIT(jit);
    }
}
"""


def test_jit_that_tells_no_debugger(space):
    for name, size in (("first", 1111), ("second", 2222)):
        (space.folder / f"{name}.c").write_text(
            "typedef void *allocator(unsigned long);\nstatic void *volatile block;\n"
            f"__attribute__((noinline)) void {name}(allocator *get) {{ block = get({size}); }}\n"
            f"void work(allocator *get) {{ for (int i = 0; i < 7; i++) {name}(get); }}\n"
        )
        space.run("clang", "-O1", "-S", "-emit-llvm", f"{name}.c")
    flags = space.run("llvm-config", "--cflags", "--ldflags", "--libs").stdout.split()
    (space.folder / "host.c").write_text(HOST)
    space.trace(space.build(space.folder / "host.c", *flags), "first.ll", "second.ll")
    found = space.by_function("--focus", "^work$")
    assert found == {"first": (7, 7777, 7777), "second": (7, 15554, 15554)}
