/* What only a module's file tells: the symbols that it does not export, and its sections. */
#ifndef PRELOAD_SYMTAB_H
#define PRELOAD_SYMTAB_H

#include "elf/dynamic.h"

/* An address is NULL if its name is not there. One thread at a time. */
void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count);

/* The addresses of a module's unwind tables, for one that has no index of them; or zeros. */
struct section {
    uintptr_t start, end;
};
struct section symtab_find_unwind_tables(const struct link_map *module);

#endif
