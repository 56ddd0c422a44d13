/* Julia's loader forks once, only to try the system's libstdc++. That child runs none of the user's
 * code, so it gets no trace. */
#include "base/environment.h"
#include "base/sys.h"
#include "sources/julia/julia.h"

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

bool julia_is_probe(void) {
    struct symbol loader =
        dynamic_find_in(dynamic_module_named("libjulia."), "jl_load_libjulia_internal");
    return loader.address && !dynamic_module_named("libjulia-internal") &&
           main_thread_is_inside(loader);
}
