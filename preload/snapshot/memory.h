/* Reads the program's memory through the kernel, so that a bad address is an error and no fault. */
#ifndef PRELOAD_MEMORY_H
#define PRELOAD_MEMORY_H

#include "base/sys.h"

void memory_open(void);
void memory_close(void);

/* False unless all of it could be read. */
bool memory_read(void *into, const void *from, size_t size);

#endif
