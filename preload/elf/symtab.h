/* Reads from a module's file what the loader does not map: its sections, and the symbols that it
 * does not export. Only one thread at a time may use these functions. */
#ifndef PRELOAD_SYMTAB_H
#define PRELOAD_SYMTAB_H

#include "elf/dynamic.h"

/* Sets each of `addresses` to the symbol of the same index in `names`, or to NULL. */
void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count);

struct section {
    uintptr_t start, end;
};

/* Where the module's .eh_frame lies in memory, or zeros. This is for a module with no index. */
struct section symtab_find_unwind_tables(const struct link_map *module);

#endif
