/* What the reader must be told of allocators that we cannot see. */
#ifndef PRELOAD_RIVALS_H
#define PRELOAD_RIVALS_H

#include "code/dynamic.h"

/* The name of the one that the program is built with; or NULL. */
const char *rivals_sanitizer(void);
void rivals_note_sanitizer(const char *name);

void rivals_note_earlier(void);
void rivals_meet_module(const struct link_map *module);

#endif
