#include "sources/julia/images.h"
#include "snapshot/snapshot.h"

#include <limits.h>

#include "base/settings.h"
#include "elf/image.h"
#include "elf/patch.h"
#include "elf/symtab.h"
#include "sources/julia/code_objects.h"
#include "sources/julia/typed_code.h"
#include "sources/public.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "unwind/rules.h"

enum { MOST_IMAGES = 4096, MOST_CPU_NS = 250 * 1000 * 1000 };

/* Julia's own list of an image's functions, which it keeps for backtraces. An item is 0, a
 * CodeInstance, or before Julia 1.12 a MethodInstance. */
static struct {
    uintptr_t base;
    struct items list;
} images[MOST_IMAGES];
static size_t image_count;

/* By the address of a function that was on a stack: its size, or DONE. */
static struct table functions = {.hash_of = table_hash_of_key};
enum { DONE = 1 };

static void (*real_register)(uint64_t base, const void *addresses, uintptr_t list, size_t count);
static void (*real_finalize)(void *task);
static uintptr_t (*uncompress)(uintptr_t method, uintptr_t code_instance, uintptr_t compressed);

/* Julia loads one image at a time. */
static void register_image(uint64_t base, const void *addresses, uintptr_t list, size_t count) {
    real_register(base, addresses, list, count);
    if (image_count == MOST_IMAGES)
        return;
    images[image_count].base = base;
    images[image_count].list = (struct items){list, count};
    __atomic_store_n(&image_count, image_count + 1, __ATOMIC_RELEASE);
}

static bool is_in_julia_image(uintptr_t address) {
    struct image image;
    size_t left = image_find(address, &image) ? __atomic_load_n(&image_count, __ATOMIC_ACQUIRE) : 0;
    while (left && images[left - 1].base != image.module->l_addr)
        left--;
    return left;
}

/* Adds the functions in Julia's images that stacks have passed through since the last call. Returns
 * how many it added. Call it under the catalog's lock. */
static size_t find_functions(void) {
    size_t count = 0;
    struct table_entry entry;
    for (size_t at = 0; table_next(&rules_table, &at, &entry);) {
        uintptr_t address = (entry.key & ~PC_INTERRUPTED) - 1;
        struct fde function;
        if (!is_in_julia_image(address) || !rules_find_fde(address, &function) ||
            function.size <= DONE || table_get(&functions, function.start))
            continue;
        count += table_put(&functions, function.start, function.size);
    }
    return count;
}

/* The functions of Julia's own compiler and parser are large, and seldom asked about. The parser's
 * would be three quarters of the typed code of a short run. */
static bool is_in_compiler(uintptr_t method) {
    uintptr_t module = FIELD(method, METHOD, module);
    const char *name = text_of_symbol(word_of(module, MODULE_SYMBOL));
    return name && (strcmp(name, "Compiler") == 0 ||
                    (strcmp(name, "JuliaSyntax") == 0 &&
                     word_of(module, MODULE_PARENT) == code_objects.base_module));
}

/* Returns true if it is one of the functions that were on a stack. */
static bool record_if_seen(uintptr_t code_instance) {
    static char path[PATH_MAX];
    uintptr_t start = FIELD(code_instance, CODE_INSTANCE, specptr);
    uint64_t size = table_get(&functions, start);
    struct image image;
    if (size <= DONE || !image_find(start, &image))
        return false;
    table_put(&functions, start, DONE);
    uintptr_t instance = FIELD(code_instance, CODE_INSTANCE, def),
              method = is_a(instance, JL_INSTANCE) ? word_of(instance, INSTANCE_DEFINITION) : 0,
              code = FIELD(code_instance, CODE_INSTANCE, inferred);
    if (!is_a(method, JL_METHOD) || is_in_compiler(method))
        return true;
    image_path(&image, path, sizeof path);
    /* Nothing holds the unpacked code alive, but no collection can start before it is recorded. */
    code = is_a(code, JL_STRING) ? uncompress(method, code_instance, code) : code;
    typed_code_record(instance, code, FIELD(code_instance, CODE_INSTANCE, rettype),
                      (struct machine_function){
                          .image = path, .offset = start - image.module->l_addr, .size = size});
    return true;
}

static bool record_item(uintptr_t item) {
    if (is_a(item, JL_CODE_INSTANCE))
        return record_if_seen(item);
    bool is_seen = false;
    for (uintptr_t each = is_a(item, JL_INSTANCE) ? FIELD(item, INSTANCE, cache) : 0;
         is_a(each, JL_CODE_INSTANCE); each = FIELD(each, CODE_INSTANCE, next))
        is_seen |= record_if_seen(each);
    return is_seen;
}

/* The latest packages come first, and the system image last. False if time ran out. */
static bool record_functions(void) {
    uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MOST_CPU_NS;
    for (size_t n = __atomic_load_n(&image_count, __ATOMIC_ACQUIRE); n-- > 0;)
        for (size_t i = 0; i < images[n].list.count; i++)
            if (record_item(item_at(images[n].list, i)) &&
                clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline)
                return false;
    return true;
}

/* The AllocTrace module calls this after a measurement. The thread must be running Julia code. The
 * analyzer leaves out what Julia allocates when the tracer has it unpack code. */
PUBLIC(void, julia_keep_typed_code, void) {
    static bool is_busy, is_behind;
    if (!uncompress || setting_is_on(SETTING_CPU_ONLY) || !typed_code_is_wanted() ||
        __atomic_exchange_n(&is_busy, true, __ATOMIC_ACQUIRE))
        return;
    size_t count = 0;
    if ((functions.entries_and_shift || table_reset(&functions)) && catalog_lock()) {
        count = find_functions();
        catalog_unlock();
    }
    if (count || is_behind)
        is_behind = !record_functions();
    __atomic_store_n(&is_busy, false, __ATOMIC_RELEASE);
}

/* Julia calls this as it exits, after the program's `atexit` functions. Finalizers may allocate and
 * take locks, so it is safe to do the same here. */
static void finalize_all(void *task) {
    snapshot_at_teardown(NULL);
    if (tracer_owns_trace())
        alloctrace_v1_julia_keep_typed_code();
    real_finalize(task);
}

void images_follow(const struct link_map *codegen) {
    struct image runtime;
    void *finalize = NULL;
    if (!image_find((uintptr_t)code_objects.find_binding, &runtime) ||
        !patch_named(codegen, "jl_register_fptrs_impl", register_image, (void **)&real_register))
        return;
    uncompress = dynamic_find_in(runtime.module, "ijl_uncompress_ir").address;
    symtab_find(runtime.module, (const char *[]){"jl_gc_run_all_finalizers"}, &finalize, 1);
    if (finalize)
        patch_function(finalize, finalize_all, (void **)&real_finalize);
}
