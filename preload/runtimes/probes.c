#include "runtimes/probes.h"

#include "base/environment.h"
#include "base/sys.h"
#include "code/dynamic.h"

/* True if the main thread is running, and a word on its stack points into the function. */
static bool main_thread_is_inside(struct symbol function) {
    enum { DEEPEST_BYTES = 1 << 20 };
    const uintptr_t *word = __builtin_frame_address(0);
    const uintptr_t *end = (const uintptr_t *)environment_arguments();
    if ((uintptr_t)end - (uintptr_t)word > DEEPEST_BYTES)
        return false;
    for (; word < end; word++)
        if (*word > (uintptr_t)function.address &&
            *word - (uintptr_t)function.address < function.size)
            return true;
    return false;
}

/* Before Julia's loader opens the runtime, it forks once, to try the system's libstdc++. */
static bool is_julia_probe(void) {
    struct symbol loader =
        dynamic_find_in(dynamic_module_named("libjulia."), "jl_load_libjulia_internal");
    return loader.address && !dynamic_module_named("libjulia-internal") &&
           main_thread_is_inside(loader);
}

bool probes_include_this_process(void) { return is_julia_probe(); }
