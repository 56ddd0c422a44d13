/* The dynamic symbols of loaded modules, read in place. Unlike dlsym this never allocates, takes no
 * lock and leaves dlerror alone, so the first malloc can use it. */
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

/* The modules in the order of loading, which for those of start-up is the order of search. */
const struct link_map *dynamic_first_module(void);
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

/* Each word through which the module reaches `name`, then NULL. `*position` starts at 0. */
void **dynamic_next_slot(const struct link_map *module, const char *name, size_t *position);

/* The definition in the first module that has one. */
struct symbol dynamic_find_first(const char *name);

/* The definition, if any, that takes the calls before they can reach us. */
struct symbol dynamic_find_earlier(const char *name);

/* The definition that the program would have used without us. */
struct symbol dynamic_find_next(const char *name);

#endif
