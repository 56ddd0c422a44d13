/* The kernel's list of this process's mappings. */
#ifndef PRELOAD_MAPS_H
#define PRELOAD_MAPS_H

#include "base/sys.h"

/* Returns the start of the mapping that holds `address`, and copies its path or its "[name]". 0 if
 * it has neither, or the list cannot be read. */
uintptr_t maps_find(uintptr_t address, char *name, size_t capacity);

#endif
