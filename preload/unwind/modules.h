/* Records which module (a program or shared library) lay at which addresses, and when. A module
 * gets its code id when a stack first passes through it. So dlopen needs no hook, which would hide
 * its true caller from it. */
#ifndef PRELOAD_MODULES_H
#define PRELOAD_MODULES_H

#include "base/sys.h"
#include "elf/image.h"

enum { MAX_MODULES = 16384 };

/* The loader, up to the end of its code, and the tracer itself. */
HOT_EXTERN struct image loader_image, tracer_image;

void modules_init(void);

/* Marks the module as an interpreter in the trace. Call it before any stack passes through the
 * module. */
void modules_mark_interpreter(const struct link_map *module);

/* Adds `flags`, of enum module_flag, to the module's record. The same holds for when to call it. */
void modules_add_flags(const struct link_map *module, unsigned flags);
unsigned modules_flags_of(const struct link_map *module);

/* The module's code id, announced if it is new; 0 on failure. Under the catalog's lock. */
uint32_t modules_code_of(const struct image *image);

/* Announces the modules that are loaded now. If `only_own` is set, the system's libraries are left
 * out. The analyzer then also knows functions that never allocate, and the tracer need not open the
 * files later, when it may have lost the right to. */
void modules_announce_all(bool only_own);

/* Called for each block that the loader frees. When it unloads a module it frees the link map, and
 * it does so under its lock, before anything else can be loaded at that address. */
void modules_loader_frees(const void *block);

#endif
