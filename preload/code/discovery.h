/* Finds JITs and runtimes. With no hook on dlopen, a module that comes after start-up is met when
 * a stack first passes through it, which is as soon as it allocates. */
#ifndef PRELOAD_DISCOVERY_H
#define PRELOAD_DISCOVERY_H

#include "base/sys.h"
#include "code/dynamic.h"

void discovery_meet_loaded_modules(void);

/* Only the first meeting counts. */
void discovery_meet_module(const struct link_map *module);

/* For when no stacks are walked: meets the module of a hook's caller. */
enum { GLANCED_PAGES = 1024 };
extern uintptr_t discovery_glanced[GLANCED_PAGES];
void discovery_look_at(uintptr_t pc);

INLINE bool discovery_has_glanced(uintptr_t pc) {
    return likely(LOAD(discovery_glanced[(pc >> PAGE_BITS) % GLANCED_PAGES]) == pc >> PAGE_BITS);
}

INLINE void discovery_glance(uintptr_t pc) {
    if (!discovery_has_glanced(pc))
        discovery_look_at(pc);
}

/* Code that no module's unwind table covers: looks harder for whoever made it. */
void discovery_meet_stray(uintptr_t address, bool in_module);

/* For each block that the loader frees, which may be a module's link map. */
void discovery_forget(const void *block);

#endif
