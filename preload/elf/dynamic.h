/* Looks up the dynamic symbols of loaded modules, in the modules' own tables. Unlike dlsym, this
 * never allocates and leaves dlerror alone, so the first malloc can use it.
 *
 * A function that is given a module needs it to stay loaded. A module does stay if the calling
 * thread's stack passes through it, or through a module that depends on it. The searches of all
 * modules are safe against dlclose (see elf/loader.h), but they do not keep what they find loaded.
 */
#ifndef PRELOAD_DYNAMIC_H
#define PRELOAD_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros if the symbol was not found. */
struct symbol {
    void *address;
    size_t size;
    Elf64_Sym *entry;
    const struct link_map *module;
};

/* The executable. To visit the modules after it, use loader_each_module. */
const struct link_map *dynamic_first_module(void);

/* The tracer's own library. */
const struct link_map *dynamic_own_module(void);

/* The first module whose file name, without its folder, starts with `prefix`; or NULL. */
const struct link_map *dynamic_module_named(const char *prefix);

/* The address, or the value, of a tag of the module's dynamic section; 0 if it has none. */
void *dynamic_address(const struct link_map *module, Elf64_Sxword tag);
uint64_t dynamic_value(const struct link_map *module, Elf64_Sxword tag);

/* The default version of what `module`, which may be NULL, defines as `name`. */
struct symbol dynamic_find_in(const struct link_map *module, const char *name);

/* Whether the module uses `name` without defining it. */
bool dynamic_imports(const struct link_map *module, const char *name);

/* The same, for any name that starts with `prefix`. */
bool dynamic_imports_prefix(const struct link_map *module, const char *prefix);

/* Each call returns the next slot of the module's global offset table that holds the address of
 * `name`, or NULL after the last. Set `*position` to 0 before the first call. */
void **dynamic_next_slot(const struct link_map *module, const char *name, size_t *position);

/* The definition in the first module that has one. */
struct symbol dynamic_find_first(const char *name);

/* The definition in a module before the tracer, which takes the calls that its hook would get. */
struct symbol dynamic_find_earlier(const char *name);

/* The definition that the program would have used without the tracer. If tracing began late,
 * both functions answer as if the tracer had been preloaded first, and only the modules that are
 * never unloaded are searched. */
struct symbol dynamic_find_next(const char *name);

#endif
