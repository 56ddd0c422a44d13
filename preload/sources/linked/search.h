/* Finds the allocators that are linked into a module, by its symbols. Only one thread at a time may
 * search. */
#ifndef PRELOAD_LINKED_SEARCH_H
#define PRELOAD_LINKED_SEARCH_H

#include "sources/linked/hooks.h"

enum { MAX_LINKED_FUNCTIONS = 384 };

struct findings {
    unsigned families; /* a bit for each family that has functions */
    bool is_cut;       /* there were more functions than fit */
    size_t count;
    struct linked_function functions[MAX_LINKED_FUNCTIONS]; /* each address once */
};

/* False if the module's imports rule an allocator out. It does not read the module's file, and any
 * thread may call it. */
bool linked_is_possible(const struct link_map *module);

/* Each function's `heap` is set to the family that it belongs to. */
void linked_search(const struct link_map *module, struct findings *findings);

#endif
