/* ctypes looks llvmlite's functions up by name, so their symbols are pointed at these hooks. */
#include "base/late.h"
#include "elf/patch.h"
#include "injected.h"
#include "record/call.h"
#include "record/stints.h"
#include "sources/jit/interfaces.h"
#include "sources/numba/numba.h"
#include "sources/python/python.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/jit.h"

static struct {
    void *(*CreateMCJITCompiler)(void *module, void *machine, uintptr_t third, uintptr_t fourth);
    void (*AddModule)(void *engine, void *module);
    void *(*ParseBitcode)(void *context, const char *bytes, size_t size, char **error);
    void (*AddSymbol)(const char *name, void *address);
    void (*PrintModuleToString)(void *module, const char **text);
    void (*DisposeString)(const char *text);
} real;

/* For jobs.py. */
EXPORT struct context *alloctrace_numba_begin(const char *function);
EXPORT void alloctrace_numba_end(struct context *outer);
EXPORT void alloctrace_numba_fact(const char *lines);

struct context *alloctrace_numba_begin(const char *function) {
    return context_begin_job(function, strlen(function));
}
void alloctrace_numba_end(struct context *outer) { context_switch(CONTEXT_JOB, outer); }
void alloctrace_numba_fact(const char *lines) { context_add_fact(lines); }

/* Numba makes its engine before it compiles anything. */
static void *hook_CreateMCJITCompiler(void *module, void *machine, uintptr_t third,
                                      uintptr_t fourth) {
    char reason[256];
    if (tracer_start() && !python_run("<alloctrace>", NUMBA_LINES_PY, reason, sizeof reason))
        catalog_note(
            "Numba's functions have names but no lines, because this Numba is not known (%s).",
            reason);
    if (tracer_start() && !python_run("<alloctrace>", NUMBA_JOBS_PY, reason, sizeof reason))
        catalog_note("Compilation is charged to no function, because this Numba is not known (%s).",
                     reason);
    return real.CreateMCJITCompiler(module, machine, third, fourth);
}

static void keep_ir(void *module) {
    const char *text = NULL;
    if (!module || !tracer_start())
        return;
    const struct callee *outer = call_enter_tracer();
    real.PrintModuleToString(module, &text);
    if (text && strstr(text, "\ndefine "))
        jit_expect_object_of(jit_add_ir(text, strlen(text)));
    real.DisposeString(text);
    call_enter(outer);
}

/* By now the module is optimized. */
static void hook_AddModule(void *engine, void *module) {
    keep_ir(module);
    real.AddModule(engine, module);
}

/* A function from Numba's cache comes as a finished object and an empty module. Its IR is in the
 * bitcode that is parsed beside those. */
static void *hook_ParseBitcode(void *context, const char *bytes, size_t size, char **error) {
    void *module = real.ParseBitcode(context, bytes, size, error);
    keep_ir(module);
    return module;
}

static void hook_AddSymbol(const char *name, void *address) {
    real.AddSymbol(name, numba_divert(name, address));
}

#define FIND(name) (real.name = dynamic_find_in(module, "LLVMPY_" #name).address)
#define PATCH(name) patch_function(real.name, hook_##name, (void **)&real.name)
#define REDIRECTION(name)                                                                          \
    { dynamic_find_in(module, "LLVMPY_" #name), hook_##name }

static bool hook(const struct link_map *module) {
    if (real.AddSymbol || !FIND(AddSymbol) || !FIND(CreateMCJITCompiler) || !FIND(AddModule) ||
        !FIND(ParseBitcode) || !FIND(PrintModuleToString) || !FIND(DisposeString))
        return false;
    /* A program that was running has looked the functions up already. */
    if (began_late)
        return PATCH(CreateMCJITCompiler) && PATCH(AddModule) && PATCH(ParseBitcode) &&
               PATCH(AddSymbol);
    if (stints_are_wanted())
        numba_sample_compiler(module);
    const struct redirection redirections[] = {REDIRECTION(CreateMCJITCompiler),
                                               REDIRECTION(AddModule), REDIRECTION(ParseBitcode),
                                               REDIRECTION(AddSymbol)};
    return patch_symbols(redirections, COUNT_OF(redirections));
}

static void attach(const struct link_map *module) {
    if (began_late)
        numba_capture(module);
    if (!dynamic_find_in(module, "LLVMPY_AddSymbol").address)
        return;
    jit_interfaces_search(module);
    if (!hook(module))
        catalog_note("%s could not be hooked, so Numba's functions have no lines or IR, and their "
                     "arrays count as malloc.",
                     module->l_name);
}

const struct source numba_source = {.on_module = attach};
