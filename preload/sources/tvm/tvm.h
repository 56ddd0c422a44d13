/* TVM with its LLVM target. Its libraries are met while their constructors run. */
#ifndef PRELOAD_TVM_H
#define PRELOAD_TVM_H

#include "elf/dynamic.h"

/* Each does nothing in a module that is not its own. */
void tvm_attach_runtime(const struct link_map *module);
void tvm_attach_registry(const struct link_map *module);

#endif
