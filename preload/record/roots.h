/* What a source's `name_roots` function may call (see sources/source.h). That function runs during
 * a snapshot, perhaps in a signal handler, while every other thread is stopped at an arbitrary
 * instruction. So it must not call its runtime, allocate or wait for a lock, and any structure that
 * it reads may be half updated. */
#ifndef PRELOAD_ROOTS_H
#define PRELOAD_ROOTS_H

#include <stdbool.h>
#include <stddef.h>

struct root_namer {
    /* Says that the pointers in this range belong to a module's variable. `file` may be "". */
    void (*name)(const void *start, size_t size, const char *module, const char *variable,
                 const char *file);
    /* Copies the program's memory, at the cost of a system call. It returns false where a plain
     * read would fault. */
    bool (*read)(void *into, const void *from, size_t size);
};

#endif
