/* The runtimes that have a heap or frames of their own. A new one is a line in runtimes.c. */
#ifndef PRELOAD_RUNTIMES_H
#define PRELOAD_RUNTIMES_H

#include "code/dynamic.h"

/* Each is offered every module once, possibly from inside a hook, and must not allocate. */
void runtimes_attach(const struct link_map *module);

void julia_attach(const struct link_map *module);
void llvm_attach(const struct link_map *module);
void python_attach(const struct link_map *module);
void numba_attach(const struct link_map *module);
void tvm_attach(const struct link_map *module);

#endif
