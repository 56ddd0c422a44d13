/* Takes over Julia's allocation profiler, and leaves it working for the program. Its flag and its
 * recorder are not exported, so they are found in the code of functions that are. */
#include "elf/patch.h"
#include "sources/julia/julia.h"
#include "sources/julia/machine_code.h"

/* The exported functions that the search starts from. */
struct landmarks {
    struct symbol start, stop, buffer_allocator, big_allocator, collect;
};

static int *flag;
static bool owns_recorder; /* Julia's own recorder must not run before the profiler's start. */

/* ---- The search ---- */

/* The one variable that `function` shares with both allocators and with the profiler's start; or 0.
 */
static uintptr_t shared_variable(struct symbol function, const struct landmarks *known) {
    uintptr_t found = 0;
    struct instruction each;
    for (size_t at = 0; code_next(function, &at, &each);) {
        if (!each.variable || each.variable == found ||
            !code_uses_variable(known->buffer_allocator, each.variable) ||
            !code_uses_variable(known->big_allocator, each.variable) ||
            !code_uses_variable(known->start, each.variable))
            continue;
        if (found)
            return 0;
        found = each.variable;
    }
    return found;
}

/* The profiler's stop clears the flag, itself or in a function that it calls. */
static int *find_flag(const struct landmarks *known) {
    uintptr_t found =
        (uintptr_t)decoder_find_cleared_int((uintptr_t)known->stop.address, known->stop.size);
    found = found ? found : shared_variable(known->stop, known);
    struct instruction each;
    for (size_t at = 0; !found && code_next(known->stop, &at, &each);)
        found = shared_variable(code_function_at(each.target), known);
    bool is_flag = found && found % sizeof(int) == 0 && sys_readable(found & -(uintptr_t)WORD) &&
                   (*(int *)found == 0 || *(int *)found == 1);
    return is_flag ? (int *)found : NULL;
}

/* The profiler's state usually lies beside its flag, and no other callee of an allocator reads it.
 */
static bool reads_profiler_state(struct symbol function, uintptr_t flag_address) {
    enum { NEARBY = 128 };
    struct instruction each;
    for (size_t at = 0; code_next(function, &at, &each);)
        if (each.variable != flag_address &&
            each.variable - flag_address + NEARBY < (uintptr_t)2 * NEARBY)
            return true;
    return false;
}

/* The one function that both allocators call and that passes the test; or NULL. */
static void *shared_callee(const struct landmarks *known, bool (*test)(struct symbol, uintptr_t)) {
    uintptr_t found = 0;
    struct instruction each;
    for (size_t at = 0; code_next(known->buffer_allocator, &at, &each);) {
        if (each.flow != FLOW_CALL || !each.target || each.target == found ||
            each.target == (uintptr_t)known->collect.address ||
            !code_calls(known->big_allocator, each.target) ||
            !test(code_function_at(each.target), (uintptr_t)flag))
            continue;
        if (found)
            return NULL;
        found = each.target;
    }
    return (void *)found;
}

/* Where the flag is atomic, the state may lie far from it, but the recorder tests the flag again.
 */
static void *find_recorder(const struct landmarks *known) {
    void *recorder = shared_callee(known, reads_profiler_state);
    return recorder ? recorder : shared_callee(known, code_uses_variable);
}

/* ---- The program's own use of the profiler ---- */

static void (*real_start)(double rate);
static void (*real_stop)(void); /* NULL if it would only clear the flag */

/* Julia's start may call its stop, and then needs the flag to stay clear while it moves its arrays.
 */
static _Thread_local bool is_starting __attribute__((tls_model("initial-exec")));

static void start_profile(double rate) {
    is_starting = true;
    real_start(rate);
    is_starting = false;
    julia_set_duty(DUTY_PROFILE, true);
}

static void stop_profile(void) {
    julia_set_duty(DUTY_PROFILE, false);
    if (real_stop)
        real_stop();
    if (!is_starting)
        STORE(*flag, LOAD(owns_recorder));
}

static int is_profiling(void) { return (LOAD(julia.duties) & DUTY_PROFILE) != 0; }

static bool patch_controls(const struct link_map *module, const struct landmarks *known) {
    struct symbol query = dynamic_find_in(module, "jl_alloc_profile_is_running");
    bool only_clears = decoder_find_cleared_int((uintptr_t)known->stop.address, known->stop.size);
    return patch_function(known->start.address, start_profile, (void **)&real_start) &&
           (only_clears ? patch_replace(known->stop, stop_profile)
                        : patch_function(known->stop.address, stop_profile, (void **)&real_stop)) &&
           (!query.address || patch_replace(query, is_profiling));
}

const char *julia_take_profiler(const struct link_map *module) {
    const struct landmarks known = {
        .start = dynamic_find_in(module, "jl_start_alloc_profile"),
        .stop = dynamic_find_in(module, "jl_stop_alloc_profile"),
        .buffer_allocator = dynamic_find_in(module, "ijl_gc_managed_malloc"),
        .big_allocator = dynamic_find_in(module, "ijl_gc_big_alloc"),
        .collect = dynamic_find_in(module, "ijl_gc_collect"),
    };
    flag = known.start.address ? find_flag(&known) : NULL;
    void *recorder = flag ? find_recorder(&known) : NULL;
    if (!recorder)
        return "its allocation profiler's hook was not found";
    julia_set_duty(DUTY_PROFILE, *flag);
    /* The recorder comes last, so that a failure leaves the program's profiler as it was. */
    if (!patch_controls(module, &known) ||
        !patch_function(recorder, julia_record, (void **)&julia.record))
        return "its allocation profiler's hook could not be patched";
    STORE(owns_recorder, true);
    STORE(*flag, 1);
    return NULL;
}
