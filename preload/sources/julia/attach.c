/* Finds the profiler's flag and function, which are not exported, from functions that are. */
#include "arch/decoder.h"
#include "base/environment.h"
#include "elf/patch.h"
#include "record/counters.h"
#include "sources/julia/julia.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/rules.h"

enum { OLDEST_MINOR = 10, NEWEST_MINOR = 12 };

struct julia julia;

/* Takes the place of jl_stop_alloc_profile, which does nothing but clear the flag. */
static void stop_profile(void) { STORE(*julia.profiler_flag, PROFILER_ON_FOR_US); }

/* The profiler's state lies beside its flag, and no other callee of an allocator reads it. */
static bool reads_profiler_state(uintptr_t function, uintptr_t flag) {
    enum { NEARBY = 128 };
    struct fde fde;
    if (!rules_find_fde(function, &fde) || fde.start != function)
        return false;
    uintptr_t cursor = function;
    for (struct instruction each; decoder_next(&cursor, function + fde.size, &each);)
        if (each.variable != flag && each.variable - flag + NEARBY < (uintptr_t)2 * NEARBY)
            return true;
    return false;
}

/* The target of the function's next direct call from `*cursor` on; 0 after the last. */
static uintptr_t next_callee(struct symbol caller, uintptr_t *cursor) {
    uintptr_t end = (uintptr_t)caller.address + caller.size;
    for (struct instruction each; decoder_next(cursor, end, &each);)
        if (each.flow == FLOW_CALL && each.target)
            return each.target;
    return 0;
}

static bool calls(struct symbol caller, uintptr_t function) {
    for (uintptr_t cursor = (uintptr_t)caller.address, callee;
         (callee = next_callee(caller, &cursor));)
        if (callee == function)
            return true;
    return false;
}

static void *find_recorder(const struct link_map *module, uintptr_t flag) {
    struct symbol first = dynamic_find_in(module, "ijl_gc_managed_malloc");
    struct symbol second = dynamic_find_in(module, "ijl_gc_big_alloc");
    uintptr_t collect = (uintptr_t)dynamic_find_in(module, "ijl_gc_collect").address, found = 0;
    for (uintptr_t cursor = (uintptr_t)first.address, target;
         (target = next_callee(first, &cursor));) {
        if (target == found || target == collect || !calls(second, target) ||
            !reads_profiler_state(target, flag))
            continue;
        if (found)
            return NULL;
        found = target;
    }
    return (void *)found;
}

static void find_all(const struct link_map *module, struct symbol *symbols,
                     const char *const *names) {
    for (; *names; names++)
        *symbols++ = dynamic_find_in(module, *names);
}

static bool find_interface(const struct link_map *module) {
    find_all(module, julia.pool_allocators,
             (const char *[]){"ijl_gc_small_alloc", "ijl_gc_pool_alloc",
                              "ijl_gc_pool_alloc_instrumented", NULL});
    find_all(module, julia.counted_allocators,
             (const char *[]){"ijl_gc_counted_malloc", "ijl_gc_counted_calloc",
                              "ijl_gc_counted_realloc_with_old_size", "ijl_malloc", "ijl_calloc",
                              "ijl_realloc", NULL});
    julia.managed_realloc = dynamic_find_in(module, "ijl_gc_managed_realloc");
    julia.file = dynamic_find_in(module, "jl_filename").address;
    julia.line = dynamic_find_in(module, "jl_lineno").address;
    julia.current_task = dynamic_find_in(module, "ijl_get_current_task").address;
    julia.collector_numbers = dynamic_find_in(module, "ijl_gc_num").address;
    julia.on_collection = dynamic_find_in(module, "ijl_gc_set_cb_pre_gc").address;
    /* These lie in libjulia, or in the program if that uses them too. */
    julia.small_types = dynamic_find_first("jl_small_typeof").address;
    julia.task_type = dynamic_find_first("jl_task_type").address;
    julia.method_type = dynamic_find_first("jl_method_type").address;
    uintptr_t (*buffer_tag)(void) = dynamic_find_in(module, "jl_get_buff_tag").address;
    julia.buffer_tag = buffer_tag ? buffer_tag() : 0;
    return julia.buffer_tag && julia.current_task && julia.on_collection && julia.small_types &&
           julia.task_type && julia.method_type;
}

static bool count_allocations(uint64_t *allocations) {
    struct collector_numbers now = julia.collector_numbers();
    *allocations = now.from_malloc + now.from_realloc + now.from_pools + now.big_objects;
    return true;
}

static const struct counter counter = {"julia", count_allocations};

/* Returns what went wrong, or NULL. */
static const char *hook_collector(const struct link_map *module) {
    if (julia.profiler_flag)
        return "another Julia is loaded already";
    if (!find_interface(module))
        return "it lacks functions that we need";
    struct symbol stop = dynamic_find_in(module, "jl_stop_alloc_profile");
    int *flag = decoder_find_cleared_int((uintptr_t)stop.address, stop.size);
    void *recorder = flag ? find_recorder(module, (uintptr_t)flag) : NULL;
    if (!recorder)
        return "its allocation profiler's hook was not found";
    julia.profiler_flag = flag;
    if (!patch_function(recorder, julia_record, (void **)&julia.record) ||
        !patch_replace(stop, stop_profile))
        return "its allocation profiler's hook could not be patched";
    if (!*flag)
        STORE(*flag, PROFILER_ON_FOR_US);
    if (!julia_divert_libc(module))
        catalog_note("Julia's calls of libc could not be diverted. Large arrays are counted twice, "
                     "and BigInt's digits only as malloc.");
    if (!julia_follow_compiler(module))
        catalog_note(
            "Julia's compiler could not be hooked, so its inference is charged to no function.");
    if (!julia_follow_statements(module))
        catalog_note("Julia's definitions could not be followed. Lines may be wrong in top-level "
                     "macro calls and in files that were edited during the run.");
    julia_keep_regions_in_tasks();
    if (julia.collector_numbers)
        counters_add(&counter, true, 0);
    return NULL;
}

static void ask_for_jit_objects(void) {
    static char entry[] = "ENABLE_GDBLISTENER=1";
    if (!environment_get("ENABLE_GDBLISTENER"))
        environment_put(entry);
    else if (environment_flag("ENABLE_GDBLISTENER") == FLAG_OFF)
        catalog_gap(GAP_UNNAMED,
                    "ENABLE_GDBLISTENER=0 is set, so code that Julia compiled in this run has no "
                    "names. Unset it.");
}

static void attach(const struct link_map *module) {
    /* libjulia exports these names too, as jumps that may not be bound yet. */
    int (*major)(void) = dynamic_find_in(module, "ijl_ver_major").address;
    int (*minor)(void) = dynamic_find_in(module, "ijl_ver_minor").address;
    if (!major || !minor || !strstr(module->l_name, "libjulia-internal"))
        return;
    ask_for_jit_objects();
    const char *obstacle = "only 1.10 to 1.12 are known";
    if (major() == 1 && minor() >= OLDEST_MINOR && minor() <= NEWEST_MINOR) {
        julia.minor_version = minor();
        obstacle = hook_collector(module);
    }
    if (obstacle)
        catalog_gap(GAP_RUNTIME,
                    "Julia %d.%d is traced at the malloc level only, because %s. Objects that its "
                    "garbage collector takes from its own pools, which is most, are missing. "
                    "Use a Julia that the manual lists.",
                    major(), minor(), obstacle);
}

const struct source julia_source = {.on_module = attach, .disowns_child = julia_is_probe};
