/* Reads the kernel's list of this process's mappings. */
#ifndef PRELOAD_MAPS_H
#define PRELOAD_MAPS_H

#include "base/sys.h"

/* Returns the start of the mapping that holds `address`, and copies its path or its "[name]".
 * Returns 0 if the mapping has neither, or if the list cannot be read. */
uintptr_t maps_find(uintptr_t address, char *name, size_t capacity);

/* Calls `visit` for each mapping, from the lowest up. False if the list cannot be read. */
bool maps_each(void (*visit)(struct page_range mapping, void *context), void *context);

#endif
