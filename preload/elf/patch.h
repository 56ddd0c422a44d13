/* Makes every change to the code or the tables of a loaded module. Each function checks what it
 * finds there, and returns false if it cannot make the change safely. Other threads may be running
 * the module's code, but only one thread at a time may patch. */
#ifndef PRELOAD_PATCH_H
#define PRELOAD_PATCH_H

#include <stdbool.h>

#include "elf/dynamic.h"

struct redirection {
    struct symbol symbol;
    const void *target; /* NULL makes the symbol undefined */
};

/* Changes dynamic symbols, so that the loader binds later references to the targets. The symbols
 * must all belong to one module. */
bool patch_symbols(const struct redirection *redirections, size_t count);

/* Clears the weak references that the loader has already bound to any of these symbols. */
void patch_weak_references(const struct redirection *redirections, size_t count);

/* Sends the module's own calls of `name` to `hook`. `*real` becomes the function that they went to;
 * if it is set already, only calls of that same function are diverted. */
bool patch_import(const struct link_map *module, const char *name, const void *hook, void **real);

/* Sends every call of the function to `hook`. If `real` is not NULL, `*real` is set to code that
 * does what the function did. elf/prologue.h says which functions are refused. */
bool patch_function(void *function, const void *hook, void **real);

/* Calls patch_function for a function that the module exports. False if `*real` is set already. */
bool patch_named(const struct link_map *module, const char *name, const void *hook, void **real);

/* Sends every call of the function to `hook`, which must do all its work. */
bool patch_replace(struct symbol function, const void *hook);

/* Overwrites one of the tracer's own functions with a jump to `target`, which then sees the true
 * caller. Call this only while the process has one thread. */
void patch_step_aside(void *function, const void *target);

/* Overwrites data, even if it is read-only. Only a change of one word is atomic. */
bool patch_bytes(void *place, const void *bytes, size_t size);

#endif
