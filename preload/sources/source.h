/* A source is whatever gives the tracer events or facts: a family of hooks, an allocator, a JIT's
 * interface, a runtime. Each exports one of these descriptors, and has one line in
 * session/sources.c. It records through record/heap.h. Any function may be NULL. */
#ifndef PRELOAD_SOURCE_H
#define PRELOAD_SOURCE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct root_namer;

struct source {
    /* At the first call of any hook, which may come before the constructor: finds the functions
     * that the hooks pass their calls to. It must not allocate. */
    void (*resolve)(void);
    /* From the constructor, even if the process is not traced. */
    void (*prepare)(void);
    /* From the constructor of a traced process: patches what it has to. */
    void (*install)(void);
    bool installs_under_sanitizer;
    /* If tracing begins late, before `install`: brings the exported hooks into force. See
     * sources/libc/capture.h. The members above are then called by session/late.c, while other
     * threads run. */
    void (*capture)(void);

    /* Before the constructors of a module that may hold an allocator, which may be before the
     * tracer's own constructor. */
    void (*on_module_start)(const struct link_map *module);
    /* The loader frees a block that may be a module's link map. It must take no lock. */
    void (*on_unload)(const struct link_map *module);
    /* Once for each module: at start-up, or from inside a hook when the module is first seen. Other
     * threads may be running its code. What this allocates is not counted. */
    void (*on_module)(const struct link_map *module);
    /* The program has mapped a part of this file as executable. */
    void (*on_code_mapped)(int fd);
    /* For code on a stack that nothing has named yet. */
    void (*on_stray_code)(uintptr_t address);
    /* Once for each module, if stray code is still without a name after that. It may be slow. */
    void (*search_module)(const struct link_map *module);

    /* In a new program: true if it only starts the user's program, and so is to get no trace. */
    bool (*disowns_program)(void);
    /* In a forked child: true if it runs none of the user's code, and so is to get no trace. */
    bool (*disowns_child)(void);
    /* During a snapshot: tells which memory the runtime knows by name. See record/roots.h. */
    void (*name_roots)(const struct root_namer *namer);
    /* Before the trace is marked as ended. `is_abrupt` is set if this may be a signal handler. */
    void (*at_exit)(bool is_abrupt);
};

#endif
