/* Numba. It reaches all of LLVM through llvmlite's exported functions, and gives the addresses of
 * its own runtime, NRT, to the JIT through one of those. */
#ifndef PRELOAD_NUMBA_H
#define PRELOAD_NUMBA_H

/* The address that kernels are to call as `name`: a hook, or else `address` itself. */
void *numba_divert(const char *name, void *address);

/* If tracing began late, and the module is Numba's runtime and is in use already, hooks it. */
struct link_map;
void numba_capture(const struct link_map *module);

/* Hooks llvmlite's module, so that LLVM's stacks are sampled. */
void numba_sample_compiler(const struct link_map *module);

#endif
