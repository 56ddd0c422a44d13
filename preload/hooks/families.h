/* The families of hooks. Each finds its real functions at the first call of any hook, and may then
 * adjust the loader's tables from the constructor. */
#ifndef PRELOAD_FAMILIES_H
#define PRELOAD_FAMILIES_H

#include "code/patch.h"

void families_resolve(void);

void malloc_resolve(void);
void strings_resolve(void);
void new_resolve(void);
void jemalloc_resolve(void);
void mmap_resolve(void);
void process_resolve(void);
void children_resolve(void);
void threads_resolve(void);
void rights_resolve(void);

void malloc_install(void);
void new_install(void);
void jemalloc_install(void);
void mmap_install(void);
void process_install(void);
void children_install(void);
void threads_install(void);
void exec_install(void);

/* Sets `table.name` to the definition that the program would have used. */
#define RESOLVE_NEXT(table, name) ((table).name = dynamic_find_next(#name).address)

struct hook {
    const char *name;
    const void *function;
};

/* Points libc's own symbols at hooks. A library opened with RTLD_DEEPBIND, or a dlsym on a handle,
 * finds those and not ours. */
void families_divert_libc(const struct hook *hooks, size_t count);

/* The same with the exported hooks themselves, where those forward to libc. Another library's hook
 * in between would look libc's function up, get ours, and be called again. */
void families_divert_if_next(const struct hook *hooks, size_t count);

/* Makes those of our symbols undefined that nothing after us defines. A program that asks whether
 * they exist gets its untraced answer, and a plug-in that brings its own binds to those. */
void families_withdraw_unbacked(const char *const *names, size_t count);

#endif
