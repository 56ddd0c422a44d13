/* The objects of an LLVM JIT that tells no debugger of them, such as TVM's or PostgreSQL's.
 *
 * Such a JIT registers an object's unwind tables while it links, and then frees the object on the
 * same thread. The tables say where the code in that block went. */
#ifndef PRELOAD_JIT_UNLISTED_H
#define PRELOAD_JIT_UNLISTED_H

#include "elf/dynamic.h"

/* From now on, examines each block that the module frees, to see whether it is such an object. */
bool jit_unlisted_watch(const struct link_map *module);

void jit_unlisted_see_tables(const uint8_t *tables);

/* Call it before the tables are deregistered: it removes the object that they belong to. */
void jit_unlisted_remove(const uint8_t *tables);

#endif
