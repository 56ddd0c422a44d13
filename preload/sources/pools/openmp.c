/* Shows the workers of an OpenMP parallel region inside the stack that began the region. This hooks
 * the entry points that gcc and clang call. The analyzer infers the caller of any other region. */
#include <stdarg.h>

#include "elf/patch.h"
#include "record/heap.h"
#include "record/workers.h"
#include "sources/source.h"

typedef void region_body(void *data);

/* After the body and its data, each entry point takes up to six integers. One that takes fewer
 * ignores the rest, so one type serves them all. */
typedef void entry_point(region_body *body, void *data, long a, long b, long c, long d, long e,
                         long f);

struct region {
    region_body *body;
    void *data;
    struct launch launch;
};

static void run_share(void *data) {
    const struct region *region = data;
    struct launch outer = workers_begin(&region->launch);
    region->body(region->data);
    workers_end(outer);
}

static const char *const names[] = {
    "GOMP_parallel",
    "GOMP_parallel_sections",
    "GOMP_parallel_loop_dynamic",
    "GOMP_parallel_loop_guided",
    "GOMP_parallel_loop_nonmonotonic_dynamic",
    "GOMP_parallel_loop_nonmonotonic_guided",
    "GOMP_parallel_loop_runtime",
    "GOMP_parallel_loop_maybe_nonmonotonic_runtime",
};

/* Each of Python's wheels may carry its own copy of the runtime, and each entry point of each copy
 * needs a hook of its own. These macros make enough for four copies. */
#define EIGHT(X, copy)                                                                             \
    X(copy, 0) X(copy, 1) X(copy, 2) X(copy, 3) X(copy, 4) X(copy, 5) X(copy, 6) X(copy, 7)
#define EACH_HOOK(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3)
enum { COPIES = 4 };

static entry_point *real[COPIES][COUNT_OF(names)];

#define DEFINE_HOOK(copy, index)                                                                   \
    static void hook_##copy##_##index(region_body *body, void *data, long a, long b, long c,       \
                                      long d, long e, long f) {                                    \
        struct region region = {body, data, workers_launch(CALLER_FRAME)};                         \
        real[copy][index](run_share, &region, a, b, c, d, e, f);                                   \
    }
EACH_HOOK(DEFINE_HOOK)

#define LIST_HOOK(copy, index) [copy][index] = hook_##copy##_##index,
static entry_point *const hooks[COPIES][COUNT_OF(names)] = {EACH_HOOK(LIST_HOOK)};

/* ---- LLVM's and Intel's runtime, whose entry point takes any number of arguments ---- */

typedef void microtask(int *thread, int *bound_thread, ...);

static void (*real_fork)(void *location, int count, microtask *body, ...);

/* The function with which the runtime itself calls a body with an array of arguments. */
static int (*invoke)(microtask *body, int thread, int bound_thread, int count, void **shared,
                     void **exit_frame);

struct fork {
    microtask *body;
    void **shared;
    int count;
    struct launch launch;
};

static void run_microtask(const int *thread, const int *bound_thread, const struct fork *fork) {
    void *exit_frame;
    struct launch outer = workers_begin(&fork->launch);
    invoke(fork->body, *thread, *bound_thread, fork->count, fork->shared, &exit_frame);
    workers_end(outer);
}

static void traced_fork(void *location, int count, microtask *body, ...) {
    void *shared[count + 1];
    va_list arguments;
    va_start(arguments, body);
    for (int i = 0; i < count; i++)
        shared[i] = va_arg(arguments, void *);
    va_end(arguments);
    struct fork fork = {body, shared, count, workers_launch(CALLER_FRAME)};
    real_fork(location, 1, (microtask *)(void *)run_microtask, &fork);
}

static void attach_llvm(const struct link_map *module) {
    if (real_fork)
        return;
    invoke = dynamic_find_in(module, "__kmp_invoke_microtask").address;
    if (invoke)
        patch_named(module, "__kmpc_fork_call", traced_fork, (void **)&real_fork);
}

static void attach(const struct link_map *module) {
    static size_t copies;
    if (dynamic_find_in(module, "__kmpc_fork_call").address)
        attach_llvm(module);
    if (copies == COPIES || !dynamic_find_in(module, names[0]).address)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        patch_named(module, names[i], hooks[copies][i], (void **)&real[copies][i]);
    copies++;
}

const struct source openmp_source = {.on_module = attach};
