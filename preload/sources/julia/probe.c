/* Recognizes the processes that only help Julia to start. They run none of the user's code, so they
 * get no trace. One is the probe: Julia's loader forks once, only to try the system's libstdc++.
 * The others are juliaup's. Its own builds are static, but those of conda-forge take the preload.
 */
#include <limits.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/sys.h"
#include "sources/julia/julia.h"
#include "store/run.h"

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

/* The launcher finds juliaup beside its own file, and so does this. */
static bool lies_beside_juliaup(void) {
    static const char name[] = "/juliaup";
    static char path[PATH_MAX];
    sys_readlink("/proc/self/exe", path, sizeof path - sizeof name);
    char *slash = strrchr(path, '/');
    if (!slash || (strcmp(slash, "/julia") != 0 && strcmp(slash, "/julialauncher") != 0))
        return false;
    memcpy(slash, name, sizeof name);
    return sys_access(path, X_OK) == 0;
}

/* The launcher gives juliaup these private commands: to set itself up, and to list new versions. */
static bool is_upkeep(const char *command) {
    return command && (strcmp(command, "46029ef5-0b73-4a71-bff3-d0d05de42aac") == 0 ||
                       strcmp(command, "0cf1528f-0b15-46b1-9ac9-e5bf5ccccbcf") == 0);
}

bool julia_is_launcher(void) {
    if (strncmp(run_program(), "julia", strlen("julia")) != 0)
        return false;
    if (strcmp(run_program(), "juliaup") == 0)
        return is_upkeep(environment_arguments()[1]);
    return !dynamic_imports(dynamic_first_module(), "jl_load_repl") && lies_beside_juliaup();
}
