/* The hooks on the functions of allocators that are linked into a module. Only one thread at a time
 * may add hooks. */
#ifndef PRELOAD_LINKED_HOOKS_H
#define PRELOAD_LINKED_HOOKS_H

#include <link.h>

#include "sources/linked/functions.h"

struct linked_function {
    void *address;
    size_t size;
    struct signature signature;
    enum family heap; /* the family whose heap counts its blocks */
};

/* Patches the functions, which are all that one module has for one heap. If one of them cannot be
 * patched, no block of the others is counted either, and that one is returned. Otherwise the result
 * is NULL. */
const struct linked_function *linked_hook(const struct link_map *module,
                                          const struct linked_function *functions, size_t count);

/* Frees the hooks of a module that is being unloaded. It takes no lock. */
void linked_unhook(const void *module);

const char *linked_heap_name(enum family heap);

#endif
