/* Every change to the code or tables of a loaded module. Each checks what it finds there, and on
 * any doubt changes nothing and returns false. Only while the process has one thread. */
#ifndef PRELOAD_PATCH_H
#define PRELOAD_PATCH_H

#include <stdbool.h>

#include "code/dynamic.h"

struct redirection {
    struct symbol symbol;
    const void *target; /* NULL makes the symbol undefined */
};

/* Changes what later lookups find. The symbols all belong to one module. */
bool patch_symbols(const struct redirection *redirections, size_t count);

/* Clears the weak references that the loader has already bound to any of these symbols. */
void patch_weak_references(const struct redirection *redirections, size_t count);

#endif
