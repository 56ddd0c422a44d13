/* The loader's list of modules, read safely while other threads call dlopen and dlclose.
 *
 * The modules up to libc and the loader itself are never unloaded, and are read with no lock. The
 * rest are read under the lock that dl_iterate_phdr takes. That function is of no use to a hook,
 * because it waits for ever. The lock's holder may be waiting for this thread, as Julia's profiler
 * does, or may not exist in a forked child. So the tracer takes the lock itself, with a timeout. */
#ifndef PRELOAD_LOADER_H
#define PRELOAD_LOADER_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls `visit` for each module in the order of loading, until it returns true. A module stays
 * loaded during its visit. If the lock cannot be had, only the first modules are visited. */
void loader_each_module(bool (*visit)(const struct link_map *module, void *data), void *data);

/* The last of the modules that are never unloaded. */
const struct link_map *loader_last_permanent(void);

/* Where the loader keeps the first module of a namespace (see dlmopen); NULL past the last one.
 * This is only for a glibc before 2.35. */
struct link_map *const *loader_namespace(size_t index);

struct loader_hold {
    uint64_t signal_mask;
    bool has_locked;
};

/* Keeps every module loaded, and signals blocked, until loader_release. Holds may nest. Returns
 * false, and needs no release, if another thread keeps the lock for too long. */
bool loader_hold(struct loader_hold *hold);
void loader_release(const struct loader_hold *hold);

/* How many times loader_hold has failed for that reason. */
uint64_t loader_refusals(void);

/* Like loader_hold, but returns false at once if another thread has the lock. */
bool loader_try_hold(struct loader_hold *hold);

/* During a hold: true if `module` is completely loaded, with its dynamic section at `dynamic`. The
 * pointer is not followed, so it may be that of a module that has gone. */
bool loader_has(const struct link_map *module, const void *dynamic);

#endif
