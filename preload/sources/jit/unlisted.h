/* The objects of an LLVM JIT that tells no debugger of them, such as TVM's or PostgreSQL's.
 *
 * Such a JIT registers an object's unwind tables while it links, and then frees the object on the
 * same thread. The tables say where the code in that block went. */
#ifndef PRELOAD_JIT_UNLISTED_H
#define PRELOAD_JIT_UNLISTED_H

#include "elf/dynamic.h"

/* Looks at what the module frees from now on. */
bool jit_unlisted_watch(const struct link_map *module);

void jit_unlisted_see_tables(const uint8_t *tables);

/* Before the tables go. */
void jit_unlisted_remove(const uint8_t *tables);

#endif
