/* Listens to what JITs tell debuggers and exception handling: the GDB JIT interface, and
 * __register_frame. Neither can be interposed reliably, so both are patched in the JIT's module. */
#ifndef PRELOAD_JIT_INTERFACES_H
#define PRELOAD_JIT_INTERFACES_H

#include "elf/dynamic.h"

/* Looks for the GDB interface in the symbol table of the module's file, for a JIT that does not
 * export it. */
void jit_interfaces_search(const struct link_map *module);

#endif
