/* Offers each module to the sources, once. dlopen is not hooked, so a module that is loaded after
 * start-up is met when a stack first passes through it, which is as soon as it allocates. */
#ifndef PRELOAD_DISCOVERY_H
#define PRELOAD_DISCOVERY_H

#include "base/sys.h"
#include "elf/dynamic.h"

void discovery_meet_loaded_modules(void);

/* Calls the function while no source is looking at a module, so that it may patch code. */
void discovery_run_alone(void (*function)(void));

/* These are the functions of store/upcalls.h. */
void discovery_start_module(const struct link_map *module);
void discovery_meet_module(const struct link_map *module);
void discovery_meet_stray(uintptr_t address, bool is_in_module);
void discovery_forget(const void *block);

#endif
