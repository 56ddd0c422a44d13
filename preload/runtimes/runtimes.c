#include "runtimes/runtimes.h"

void runtimes_attach(const struct link_map *module) {
    julia_attach(module);
    llvm_attach(module);
    python_attach(module);
    numba_attach(module);
    tvm_attach(module);
}
