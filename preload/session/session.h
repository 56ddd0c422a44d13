/* The life of tracing in one process: the top layer, which starts the others and the sources. */
#ifndef PRELOAD_SESSION_H
#define PRELOAD_SESSION_H

#include "sources/source.h"

/* In the order in which they are resolved and installed. Ends with NULL. */
extern const struct source *const all_sources[];

/* Calls that member of each source that has it. */
#define EACH_SOURCE(member, ...)                                                                   \
    for (const struct source *const *source = all_sources; *source; source++)                      \
        if ((*source)->member)                                                                     \
    (*source)->member(__VA_ARGS__)

/* False if the library was loaded after libc, as an ITT collector may be. It then does nothing,
 * unless tracing begins late. */
bool session_is_preloaded(void);

/* True in alloctrace's own programs. */
bool session_is_exempt(void);

/* Begins a new run in a process that has no trace. Nothing is recorded until pause_start is called.
 * Returns 0, or an error number. */
int session_start_late(void);

/* Installs the sources, and offers them the modules that are loaded. */
void session_install(void);

/* These are the functions of store/upcalls.h. */
void session_resolve(void);
void session_start(void);
void session_exit(int status, bool is_abrupt);
void session_name_trace(void);

#endif
