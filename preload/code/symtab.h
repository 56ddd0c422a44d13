/* Symbols that a module does not export, from the table in its file. */
#ifndef PRELOAD_SYMTAB_H
#define PRELOAD_SYMTAB_H

#include "code/dynamic.h"

/* An address is NULL if its name is not there. One thread at a time. */
void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count);

#endif
