/* The functions through which a lower layer calls a higher one. session/ defines this table, and a
 * unit test may define its own. */
#ifndef PRELOAD_UPCALLS_H
#define PRELOAD_UPCALLS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct root_namer;

extern const struct upcalls {
    /* A hook was reached, perhaps before the constructor: the real functions must be found. */
    void (*resolve)(void);
    /* Something is to be recorded, and tracing has not been started in this process yet. */
    void (*start)(void);
    /* The process exits. `is_abrupt` is set if that may be from a signal handler. */
    void (*exit)(int status, bool is_abrupt);
    /* The program is about to close its standard error. */
    void (*stderr_closes)(void);
    /* A snapshot is being taken: see record/roots.h. */
    void (*name_roots)(const struct root_namer *namer);

    /* The module is loaded, and its constructors are about to run. */
    void (*module_starts)(const struct link_map *module);
    /* A stack passes through the module, or the module called a hook. It may be known already. */
    void (*module_seen)(const struct link_map *module);
    /* The loader frees this block, which is a module's link map if it unloads that module. */
    void (*loader_frees)(const void *block);
    /* A stack passes through code that no module's unwind table covers. */
    void (*stray_code_seen)(uintptr_t address, bool is_in_module);
    /* The program has mapped a part of this file as executable. */
    void (*code_mapped)(int fd);
} upcalls;

#endif
