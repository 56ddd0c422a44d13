/* Every change to the code or tables of a loaded module. Each checks what it finds there, and on
 * any doubt changes nothing and returns false. No other thread may patch meanwhile. */
#ifndef PRELOAD_PATCH_H
#define PRELOAD_PATCH_H

#include <stdbool.h>

#include "elf/dynamic.h"

struct redirection {
    struct symbol symbol;
    const void *target; /* NULL makes the symbol undefined */
};

/* Changes what later lookups find. The symbols all belong to one module. */
bool patch_symbols(const struct redirection *redirections, size_t count);

/* Clears the weak references that the loader has already bound to any of these symbols. */
void patch_weak_references(const struct redirection *redirections, size_t count);

/* Sends the module's own calls of `name` to `hook`. `*real` becomes the function that they went to;
 * if it is set already, only calls of that same function are diverted. */
bool patch_import(const struct link_map *module, const char *name, const void *hook, void **real);

/* Sends every call of the function to `hook`. If `real` is given, `*real` still does what the
 * function did. No thread may be in the function's first instructions. */
bool patch_function(void *function, const void *hook, void **real);

/* The same for a function that the module exports, unless `*real` is set already. */
bool patch_named(const struct link_map *module, const char *name, const void *hook, void **real);

/* Sends every call of the function to `hook`, which must do all its work. */
bool patch_replace(struct symbol function, const void *hook);

/* Makes a function of the tracer's own a jump to `target`, which then sees the true caller. */
void patch_step_aside(void *function, const void *target);

bool patch_bytes(void *place, const void *bytes, size_t size);

#endif
