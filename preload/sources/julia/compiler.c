/* Hooks Julia's compiler, to note which function it is compiling. */
#include "elf/patch.h"
#include "sources/julia/julia.h"

/* Both take a MethodInstance first. */
static julia_function *real_compile, *real_infer;

/* The task and the frame of the innermost hook that is running. An exception or a task switch may
 * leave them out of date. */
static _Thread_local struct place {
    const void *task, *frame;
} innermost __attribute__((tls_model("initial-exec")));

static void *run_job(julia_function *real, uintptr_t instance, uintptr_t second, uintptr_t third,
                     uintptr_t fourth, uintptr_t fifth, uintptr_t sixth) {
    struct place outer_place = innermost,
                 place = {julia.current_task(), __builtin_frame_address(0)};
    if (outer_place.task != place.task || outer_place.frame <= place.frame) {
        context_switch(CONTEXT_JOB, NULL);
        outer_place = (struct place){0};
    }
    const char *name = instance ? julia_function_name(instance) : "";
    struct context *outer = context_begin_job(name, strlen(name));
    innermost = place;
    void *result = real(instance, second, third, fourth, fifth, sixth);
    innermost = outer_place;
    context_switch(CONTEXT_JOB, outer);
    return result;
}

static void *compile(uintptr_t instance, uintptr_t second, uintptr_t third, uintptr_t fourth,
                     uintptr_t fifth, uintptr_t sixth) {
    return run_job(real_compile, instance, second, third, fourth, fifth, sixth);
}

static void *infer(uintptr_t instance, uintptr_t second, uintptr_t third, uintptr_t fourth,
                   uintptr_t fifth, uintptr_t sixth) {
    return run_job(real_infer, instance, second, third, fourth, fifth, sixth);
}

bool julia_follow_compiler(const struct link_map *module) {
    return patch_named(module, "jl_compile_method_internal", compile, (void **)&real_compile) &&
           patch_named(module, "jl_type_infer", infer, (void **)&real_infer);
}
