/* What the hooks of libc's functions share: finding the real function, and making sure that every
 * caller reaches the hook. */
#ifndef PRELOAD_HOOKS_H
#define PRELOAD_HOOKS_H

#include "elf/patch.h"
#include "sources/source.h"
#include "store/upcalls.h"

/* The name of the sanitizer that the program is built with, or NULL. A sanitizer has its own
 * allocator, and the hooks then stand aside. */
const char *hooks_sanitizer(void);

/* Sets `table.name` to the definition that the program would have used. */
#define RESOLVE_NEXT(table, name) ((table).name = dynamic_find_next(#name).address)

struct hook {
    const char *name;
    const void *function;
};

/* Points libc's own symbols at hooks. A library opened with RTLD_DEEPBIND, or a dlsym on a handle,
 * finds those and not ours. */
void hooks_divert_libc(const struct hook *hooks, size_t count);

/* Does the same with the exported hooks themselves, but only if they forward straight to libc.
 * Another library's hook in between would look libc's function up, get ours, and so be called again
 * without end. */
void hooks_divert_if_next(const struct hook *hooks, size_t count);

/* Clears the weak references that are bound to these symbols of ours, but keeps the symbols for
 * modules that are loaded later. */
void hooks_clear_weak_references(const char *const *names, size_t count);

/* Withdraws each of our symbols that no later library defines. A program that asks whether the
 * function exists then gets the answer that it would get untraced, and a plug-in that brings its
 * own definition binds to that. */
void hooks_withdraw_unbacked(const char *const *names, size_t count);

#endif
