/* Finds JITs and runtimes. With no hook on dlopen, a module that comes after start-up is met when
 * a stack first passes through it, which is as soon as it allocates. */
#ifndef PRELOAD_DISCOVERY_H
#define PRELOAD_DISCOVERY_H

#include "code/dynamic.h"

void discovery_meet_loaded_modules(void);

/* Only the first meeting counts. */
void discovery_meet_module(const struct link_map *module);

/* Code that no module's unwind table covers: looks harder for whoever made it. */
void discovery_meet_stray(uintptr_t address, bool in_module);

/* For each block that the loader frees, which may be a module's link map. */
void discovery_forget(const void *block);

#endif
