/* Counts the blocks of allocators that are linked into the program or into a library. This file
 * decides when a module's allocators are hooked, and which heap counts their blocks. */
#include <errno.h>

#include "base/late.h"
#include "elf/detour.h"
#include "sources/libc/hooks.h"
#include "sources/linked/search.h"
#include "store/catalog.h"
#include "store/tracer.h"
#include "unwind/modules.h"

/* The modules that have been searched. The list outlives a fork, as the hooks do. */
static const struct link_map *searched[MAX_MODULES];
static size_t searched_count;

/* False if the module has been searched before. */
static bool mark_searched(const struct link_map *module) {
    size_t place = searched_count;
    for (size_t i = 0; i < searched_count; i++) {
        if (LOAD(searched[i]) == module)
            return false;
        place = LOAD(searched[i]) ? place : i;
    }
    if (place == MAX_MODULES)
        return false;
    STORE(searched[place], module);
    STORE(searched_count, searched_count + (place == searched_count));
    return true;
}

static void forget_module(const struct link_map *module) {
    linked_unhook(module);
    for (size_t i = 0; i < LOAD(searched_count); i++)
        if (LOAD(searched[i]) == module)
            STORE(searched[i], NULL);
}

static const char *name_of(const struct link_map *module) {
    return *module->l_name ? module->l_name : "The executable";
}

/* The library that the tracer's malloc passes its calls to. */
static const struct link_map *serving_module(void) { return dynamic_find_next("malloc").module; }

/* A block from a module's malloc may be freed by any function of the allocator behind it. So in a
 * module that has a malloc, one heap counts all blocks: "malloc" if the program uses that one. */
static void unite_heaps(const struct link_map *module, struct findings *findings) {
    bool is_programs = module == dynamic_first_module() || module == serving_module();
    enum family heap = is_programs ? FAMILY_MALLOC : findings->functions[0].heap;
    for (size_t i = 0; findings->families & 1U << FAMILY_MALLOC && i < findings->count; i++)
        findings->functions[i].heap = heap;
}

/* Moves the functions of one heap to the front, and returns their number. */
static size_t gather(struct findings *findings, enum family heap) {
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct linked_function function = findings->functions[i];
        if (function.heap == heap) {
            findings->functions[i] = findings->functions[count];
            findings->functions[count++] = function;
        }
    }
    return count;
}

static unsigned module_flags_for(unsigned families) {
    static const unsigned flags[FAMILIES] = {[FAMILY_JEMALLOC] = MODULE_JEMALLOC,
                                             [FAMILY_MIMALLOC] = MODULE_MIMALLOC,
                                             [FAMILY_TCMALLOC] = MODULE_TCMALLOC,
                                             [FAMILY_MALLOC] = MODULE_MALLOC};
    unsigned all = 0;
    for (enum family family = 0; family < FAMILIES; family++)
        all |= families & 1U << family ? flags[family] : 0;
    return all;
}

static void hook_heap(const struct link_map *module, struct findings *findings, enum family heap,
                      bool is_late) {
    size_t count = gather(findings, heap);
    if (!count)
        return;
    const struct linked_function *refused =
        findings->is_cut ? findings->functions : linked_hook(module, findings->functions, count);
    if (refused) {
        /* Rust's allocator mostly calls a hooked one, so nothing need be missing. */
        catalog_gap(heap == FAMILY_RUST ? GAP_NONE : GAP_ALLOCATOR,
                    "%s has an allocator of its own (%s) whose function at 0x%lx could not be "
                    "hooked, so its blocks are not traced. See --heap mmap for what it maps.",
                    name_of(module), linked_heap_name(heap),
                    (uintptr_t)refused->address - module->l_addr);
        return;
    }
    bool is_united = findings->families & 1U << FAMILY_MALLOC;
    modules_add_flags(module, module_flags_for(is_united ? findings->families : 1U << heap));
    if (is_late)
        catalog_gap(heap == FAMILY_RUST ? GAP_NONE : GAP_ALLOCATOR,
                    "%s has an allocator of its own (%s), which was hooked only after the "
                    "library's code had begun to run. Blocks from before that are not traced. Link "
                    "the library with the compiler's usual start files, and the program without "
                    "-pg.",
                    name_of(module), linked_heap_name(heap));
}

static void hook_module(const struct link_map *module, bool is_late) {
    static struct findings findings;
    if (!mark_searched(module))
        return;
    linked_search(module, &findings);
    unite_heaps(module, &findings);
    for (enum family heap = 0; heap < FAMILIES; heap++)
        hook_heap(module, &findings, heap, is_late);
}

/* A shared allocator that serves malloc is left alone, since the tracer's malloc sees its blocks.
 * One that was preloaded before the tracer is a gap (see sources/libc/rivals.c). */
static bool is_candidate(const struct link_map *module) {
    return linked_is_possible(module) && module != tracer_image.module &&
           (module == dynamic_first_module() ||
            (module != serving_module() && module != dynamic_find_earlier("malloc").module));
}

/* Whether the module calls functions of the serving allocator that the tracer does not export. */
static bool passes_hooks_by(const struct link_map *module) {
    const struct link_map *allocator = serving_module();
    return module != allocator && ((dynamic_find_in(allocator, "mi_malloc").address &&
                                    dynamic_imports_prefix(module, "mi_")) ||
                                   (dynamic_find_in(allocator, "tc_malloc").address &&
                                    dynamic_imports_prefix(module, "tc_")));
}

static void hook_for(const struct link_map *module, bool is_late) {
    if (is_candidate(module))
        hook_module(module, is_late);
    if (passes_hooks_by(module))
        hook_module(serving_module(), is_late);
}

/* A trace that began late has a gap for all earlier blocks already. */
static void meet_module(const struct link_map *module) {
    if (!hooks_sanitizer())
        hook_for(module, module != dynamic_first_module() && !began_late);
}

/* No thread can be in a module whose constructors have yet to run, which makes patching cheap. */
static void meet_new_module(const struct link_map *module) {
    if (hooks_sanitizer())
        return;
    hook_for(dynamic_first_module(), false);
    detour_set_unused(module);
    hook_for(module, false);
    detour_set_unused(NULL);
}

/* The start files give each module an _init, which calls this function, if anything defines it,
 * before the module's constructors. It was meant for gprof. That is the one moment at which a
 * library that dlopen loads is relocated and has not yet run. The first library to start also
 * brings the executable's turn, since its constructors may call the executable's malloc. */
EXPORT void module_starts(void) __asm__("__gmon_start__");
void module_starts(void) {
    static bool has_seen_program;
    struct image image;
    if (!image_find(RETURN_ADDRESS, &image) || image.module == dynamic_own_module())
        return;
    int program_errno = errno;
    upcalls.resolve();
    bool is_first = !__atomic_exchange_n(&has_seen_program, true, __ATOMIC_RELAXED);
    if (is_candidate(image.module) || passes_hooks_by(image.module) ||
        (is_first && is_candidate(dynamic_first_module())))
        upcalls.module_starts(image.module);
    errno = program_errno;
}

static void install(void) { hook_for(dynamic_first_module(), false); }

const struct source linked_allocators_source = {.install = install,
                                                .on_module_start = meet_new_module,
                                                .on_module = meet_module,
                                                .on_unload = forget_module};
