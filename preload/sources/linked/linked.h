/* Counts the blocks of allocators that are linked into the program or into a library. */
#ifndef PRELOAD_LINKED_H
#define PRELOAD_LINKED_H

#include <stdbool.h>

/* True if the executable defines malloc, and that is hooked. */
bool linked_has_programs_malloc(void);

#endif
