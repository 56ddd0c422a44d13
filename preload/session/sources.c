/* All sources, and the table through which lower layers reach this one. */
#include "session/discovery.h"
#include "session/session.h"
#include "store/upcalls.h"

#define SOURCES(X)                                                                                 \
    X(allocator_choice)                                                                            \
    X(malloc_hooks)                                                                                \
    X(string_hooks)                                                                                \
    X(new_hooks)                                                                                   \
    X(jemalloc_hooks)                                                                              \
    X(mmap_hooks)                                                                                  \
    X(exit_hooks)                                                                                  \
    X(exec_hooks)                                                                                  \
    X(child_hooks)                                                                                 \
    X(rights_hooks)                                                                                \
    X(restriction_hooks)                                                                           \
    X(jit_interfaces)                                                                              \
    X(symbol_files)                                                                                \
    X(julia)                                                                                       \
    X(julia_codegen)                                                                               \
    X(julia_earlier)                                                                               \
    X(llvm)                                                                                        \
    X(python)                                                                                      \
    X(numba)                                                                                       \
    X(tvm)                                                                                         \
    X(linked_allocators)                                                                           \
    X(openmp)                                                                                      \
    X(wakes)                                                                                       \
    X(rivals)                                                                                      \
    X(itt)                                                                                         \
    X(thread_hooks)

#define DECLARE(name) extern const struct source name##_source;
SOURCES(DECLARE)

#define ADDRESS_OF(name) &name##_source,
const struct source *const all_sources[] = {SOURCES(ADDRESS_OF) NULL};

static void see_mapped_code(int fd) { EACH_SOURCE(on_code_mapped, fd); }

static void name_roots(const struct root_namer *namer) { EACH_SOURCE(name_roots, namer); }

const struct upcalls upcalls = {
    .resolve = session_resolve,
    .start = session_start,
    .exit = session_exit,
    .stderr_closes = session_name_trace,
    .name_roots = name_roots,
    .module_starts = discovery_start_module,
    .module_seen = discovery_meet_module,
    .loader_frees = discovery_forget,
    .code_mapped = see_mapped_code,
    .stray_code_seen = discovery_meet_stray,
};
