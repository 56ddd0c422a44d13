/* Reads a runtime's structures during a snapshot (see record/roots.h). The reads cannot fault, and
 * neighbouring ones share a system call. Only one snapshot is taken at a time, so there is one
 * cache. */
#ifndef PRELOAD_PEEK_H
#define PRELOAD_PEEK_H

#include <stdint.h>

#include "record/roots.h"

/* Call this first. It forgets what was read for an earlier snapshot. */
void peek_begin(const struct root_namer *namer);

/* The word at the address; 0 if it cannot be read or is not aligned. */
uintptr_t peek_word(uintptr_t address);

/* Copies as much of a text as fits, ends it with NUL, and returns `room`. */
const char *peek_text(uintptr_t address, char *room, size_t capacity);

#endif
