/* Makes a stint of each call of llvmlite that does much of LLVM's work: see record/stints.h. */
#include "record/stints.h"
#include "elf/patch.h"
#include "sources/numba/numba.h"

/* All of these take at most six arguments, none of them a floating-point number. */
#define WORKERS(X)                                                                                 \
    X(ParseAssembly)                                                                               \
    X(VerifyModule)                                                                                \
    X(CloneModule)                                                                                 \
    X(LinkModules)                                                                                 \
    X(buildPerModuleDefaultPipeline)                                                               \
    X(buildFunctionSimplificationPipeline)                                                         \
    X(RunNewModulePassManager)                                                                     \
    X(RunNewFunctionPassManager)                                                                   \
    X(RunPassManager)                                                                              \
    X(RunFunctionPassManager)                                                                      \
    X(FinalizeObject)

#define PARAMETERS                                                                                 \
    uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth, uintptr_t fifth,         \
        uintptr_t sixth

#define DEFINE(name)                                                                               \
    static uintptr_t (*real_##name)(PARAMETERS);                                                   \
    static uintptr_t hook_##name(PARAMETERS) {                                                     \
        bool has_begun = stint_begin(CALLER_FRAME, NULL);                                          \
        uintptr_t result = real_##name(first, second, third, fourth, fifth, sixth);                \
        if (has_begun)                                                                             \
            stint_end();                                                                           \
        return result;                                                                             \
    }
WORKERS(DEFINE)

void numba_sample_compiler(const struct link_map *module) {
#define ONE(name) 0,
    struct redirection redirections[sizeof(char[]){WORKERS(ONE)}];
    size_t count = 0;
    /* Each version of llvmlite lacks some of them. */
#define ADD_IF_FOUND(name)                                                                         \
    redirections[count] =                                                                          \
        (struct redirection){dynamic_find_in(module, "LLVMPY_" #name), hook_##name};               \
    real_##name = redirections[count].symbol.address;                                              \
    count += real_##name != NULL;
    WORKERS(ADD_IF_FOUND)
    if (count)
        patch_symbols(redirections, count);
}
