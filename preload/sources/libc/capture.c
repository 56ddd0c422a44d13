#include "sources/libc/capture.h"

#include <stdio.h>

#include "elf/loader.h"
#include "elf/patch.h"
#include "store/catalog.h"
#include "unwind/modules.h"

static struct image libc_image;

/* The entries that have been patched. One function may have several names. */
static struct entry {
    const void *function;
    void *moved;
} entries[96];
static size_t entry_count;

/* The names of the functions whose entries could not be patched. */
static char rebound[256];

bool capture_is_from_libc(unsigned long address) { return image_contains(&libc_image, address); }

struct rebinding {
    const char *name;
    const void *real, *hook;
};

static bool rebind_module(const struct link_map *module, void *data) {
    const struct rebinding *rebinding = data;
    size_t position = 0;
    for (void **slot; module != tracer_image.module &&
                      (slot = dynamic_next_slot(module, rebinding->name, &position));)
        if (LOAD(*slot) == rebinding->real)
            patch_bytes(slot, &rebinding->hook, WORD);
    return false;
}

/* Changing the symbol takes care of lazy slots, and of modules that are loaded later. The loader
 * has its own pointer to free, through which the tracer learns that a module was unloaded. */
static void rebind(const char *name, const void *hook, const void *real) {
    struct image image;
    if (!image_find((uintptr_t)real, &image))
        return;
    struct symbol symbol = dynamic_find_in(image.module, name);
    if (symbol.address == real)
        patch_symbols(&(struct redirection){symbol, hook}, 1);
    loader_each_module(rebind_module, &(struct rebinding){name, real, hook});
    void *loaders =
        strcmp(name, "free") == 0 ? image_find_constants(&loader_image, &real, 1) : NULL;
    if (loaders)
        patch_bytes(loaders, &hook, WORD);
    size_t length = strlen(rebound);
    if (length + strlen(name) + sizeof ", " <= sizeof rebound)
        (void)snprintf(rebound + length, sizeof rebound - length, "%s%s", length ? ", " : "", name);
}

bool capture_function(const char *name, const void *hook, void **real) {
    void *function = *real;
    if (!libc_image.module)
        image_find((uintptr_t)dynamic_module_named("libc.so")->l_ld, &libc_image);
    if (!function || !hook)
        return false;
    for (size_t i = 0; i < entry_count; i++) {
        if (entries[i].function == function) {
            STORE(*real, entries[i].moved);
            return true;
        }
    }
    if (entry_count < COUNT_OF(entries) && patch_function(function, hook, real)) {
        entries[entry_count++] = (struct entry){function, *real};
        return true;
    }
    rebind(name, hook, function);
    return false;
}

bool capture_export(const char *name, void **real) {
    return capture_function(name, dynamic_find_in(tracer_image.module, name).address, real);
}

void capture_report(void) {
    if (*rebound)
        catalog_gap(GAP_ALLOCATOR,
                    "The code of some functions could not be patched (%s), so calls of them "
                    "through pointers that the program had stored are not traced. Under systemd, "
                    "turn MemoryDenyWriteExecute off; or start the program with alloctrace record.",
                    rebound);
}
