/* Overwrites the start of a function with a jump, while other threads may be running it. */
#ifndef PRELOAD_DETOUR_H
#define PRELOAD_DETOUR_H

#include <link.h>

#include "elf/prologue.h"

/* Sends the function's calls to `hook`. Before the first of them, `*real` is set to code that does
 * what the function did. The bytes from the prologue's site on, up to LONGEST_PATCH of them, must
 * be writable. Returns false, with the function as it was, if there is no safe way. */
bool detour_install(const struct prologue *prologue, uintptr_t hook, void **real);

/* True if no other thread exists, and this one cannot have been interrupted in the function. */
bool detour_is_alone(void);

/* Says that no thread can be running the module's code, until this is called with NULL. */
void detour_set_unused(const struct link_map *module);

/* Says that start-up is over. From now on, the thread that patches may be in a signal handler that
 * has interrupted the very function. */
void detour_end_start_up(void);

#endif
