/* Which module lay where and when. A module gets its code id when a stack first passes through
 * it, so dlopen needs no hook and keeps its true caller. */
#ifndef PRELOAD_MODULES_H
#define PRELOAD_MODULES_H

#include "elf/image.h"

enum { MAX_MODULES = 16384 };

/* The loader and the tracer themselves. */
extern struct image loader_image, tracer_image;

void modules_init(void);

/* Before the module's first stack. */
void modules_mark_interpreter(const struct link_map *module);

/* The module's code id, announced if it is new; 0 on failure. Under the catalog's lock. */
uint32_t modules_code_of(const struct image *image);

/* Those that are loaded now; if `only_own`, but for the system's. A reader then knows functions
 * that never allocate, and the tracer need not find the files later. */
void modules_announce_all(bool only_own);

/* Called for each block that the loader frees. When it unloads a module it frees the link map, and
 * it does so under its lock, before anything else can be loaded at that address. */
void modules_loader_frees(const void *block);

#endif
