/* The cores and the memory that this process may use, and what it uses now. */
#ifndef ANALYZER_BASE_RESOURCES_H
#define ANALYZER_BASE_RESOURCES_H

#include <stdbool.h>
#include <stdint.h>

/* True if this process may run on two cores at once, so that a thread that only saves time is worth
 * starting. It is false under a limit on the address space too, since a thread's stack and arena
 * take much of that, and running out of it under `run` would lose the program's exit status. */
bool resources_have_spare_core(void);

/* The machine's memory, or the container's limit if that is less. */
uint64_t resources_memory_bytes(void);

uint64_t resources_resident_bytes(void);

#endif
