/* Finds what the tracer needs in a Julia by its names, whatever the version, and sets the hooks. */
#include <stdio.h>

#include "base/environment.h"
#include "record/counters.h"
#include "sources/julia/objects.h"
#include "sources/source.h"
#include "store/catalog.h"

enum { OLDEST_MINOR = 10 };

struct julia julia;

static bool is_hooked;

/* The versions that the tests run, as docs/julia.md lists them. */
static bool is_tested(int major, int minor) { return major == 1 && (minor == 10 || minor == 12); }

static void find_all(const struct link_map *module, struct symbol *symbols,
                     const char *const *names) {
    for (; *names; names++)
        *symbols++ = dynamic_find_in(module, *names);
}

/* With `module` NULL, the symbol may lie in libjulia, or in the program if that uses it too. A
 * symbol that is absent, or smaller than `least_size`, is named in `*missing`. */
static void *require(const struct link_map *module, const char *name, size_t least_size,
                     const char **missing) {
    struct symbol symbol = module ? dynamic_find_in(module, name) : dynamic_find_first(name);
    if (!symbol.address || symbol.size < least_size)
        *missing = name;
    return symbol.address;
}

/* Returns the name of a symbol that is missing, or NULL. */
static const char *find_interface(const struct link_map *module) {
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

    const char *missing = julia_find_known_objects(module);
    if (!julia.pool_allocators[0].address && !julia.pool_allocators[1].address)
        missing = "ijl_gc_small_alloc";
    julia.current_task = require(module, "ijl_get_current_task", 0, &missing);
    julia.collector_numbers = require(module, "ijl_gc_num", 0, &missing);
    julia.on_collection = require(module, "ijl_gc_set_cb_pre_gc", 0, &missing);
    julia.small_types = require(NULL, "jl_small_typeof", SMALL_TAG_LIMIT, &missing);
    julia.task_type = require(NULL, "jl_task_type", WORD, &missing);
    julia.method_type = require(NULL, "jl_method_type", WORD, &missing);
    julia.string_type = require(NULL, "jl_string_type", WORD, &missing);
    julia.symbol_type = require(NULL, "jl_symbol_type", WORD, &missing);
    uintptr_t (*buffer_tag)(void) = require(module, "jl_get_buff_tag", 0, &missing);
    julia.buffer_tag = buffer_tag ? buffer_tag() : 0;
    return missing;
}

static bool count_allocations(uint64_t *allocations) {
    struct collector_numbers now = julia.collector_numbers();
    *allocations = julia_allocations_in(&now);
    return true;
}

static const struct counter counter = {"julia", count_allocations};

static void add_gap(enum gap_kind kind, const char *cause_and_effect) {
    catalog_gap(kind, "In Julia %s, %s. " JULIA_REMEDY, julia.version, cause_and_effect);
}

/* Returns what went wrong, or NULL. */
static const char *hook_collector(const struct link_map *module) {
    static char lack[80];
    const char *missing = find_interface(module);
    if (missing) {
        (void)snprintf(lack, sizeof lack, "it lacks the symbol %s", missing);
        return lack;
    }
    julia_probe_sizes(module);
    julia_find_collector(module);
    const char *obstacle = julia_take_profiler(module);
    if (obstacle)
        return obstacle;
    if (!julia_divert_libc(module)) {
        add_gap(GAP_RUNTIME, "the calls of libc could not be diverted. Large arrays are counted "
                             "twice, BigInt's digits only as malloc, and no deaths are seen");
        julia_give_up_deaths(NULL);
    }
    if (!julia_follow_compiler(module))
        add_gap(GAP_UNNAMED,
                "the compiler could not be hooked, so its inference is charged to no function");
    if (!julia_follow_statements(module))
        add_gap(GAP_UNNAMED, "definitions could not be followed. Lines may be wrong in top-level "
                             "macro calls and in files that were edited during the run");
    if (!julia.file || !julia.line)
        add_gap(GAP_UNNAMED, "jl_filename or jl_lineno is missing, so interpreted top-level code "
                             "has no lines");
    if (!julia_follow_timers(module))
        catalog_note("In Julia %s, the counters could not be hooked, so @time and its kin are not "
                     "listed. " JULIA_REMEDY,
                     julia.version);
    julia_keep_regions_in_tasks();
    julia_find_roots();
    counters_add(&counter, true, 0);
    STORE(is_hooked, true);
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
    julia_follow_generator(module);
    /* libjulia exports these names too, as jumps that may not be bound yet. */
    int (*major)(void) = dynamic_find_in(module, "ijl_ver_major").address;
    int (*minor)(void) = dynamic_find_in(module, "ijl_ver_minor").address;
    if (!major || !minor || !strstr(module->l_name, "libjulia-internal"))
        return;
    ask_for_jit_objects();
    const char *obstacle = "it is older than 1.10";
    if (*julia.version) {
        obstacle = "another Julia is loaded already";
    } else if (major() > 1 || minor() >= OLDEST_MINOR) {
        (void)snprintf(julia.version, sizeof julia.version, "%d.%d", major(), minor());
        obstacle = hook_collector(module);
    }
    if (obstacle)
        catalog_gap(GAP_RUNTIME,
                    "Julia %d.%d is traced at the malloc level only, because %s. Objects that its "
                    "garbage collector takes from its own pools, which is most, are "
                    "missing. " JULIA_REMEDY,
                    major(), minor(), obstacle);
    else if (!is_tested(major(), minor()))
        catalog_note(
            "Julia %s is untested with this alloctrace. Its hooks were found, and a layout "
            "or a count that differs from Julia's own is reported as a gap. Bytes are not "
            "checked: compare one figure with @allocated.",
            julia.version);
}

static void at_exit(bool is_abrupt) {
    if (LOAD(is_hooked) && !is_abrupt)
        julia_decide_layout();
}

const struct source julia_source = {
    .on_module = attach,
    .disowns_program = julia_is_launcher,
    .disowns_child = julia_is_probe,
    .name_roots = julia_name_roots,
    .at_exit = at_exit,
};
