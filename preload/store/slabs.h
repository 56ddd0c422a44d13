/* The tracer's side of a trace that is recorded with --keep, which <alloctrace/slabs.h> explains.
 * Call these under the file's lock. Those that return an int return 0 or an error number. */
#ifndef PRELOAD_SLABS_H
#define PRELOAD_SLABS_H

#include <alloctrace/slabs.h>

/* Writes what follows the header in a new trace that is to stay within `size`. */
int slabs_create(int fd, uint64_t size);

/* Begins to use the trace whose first page is mapped at `header`. It may be one that an earlier
 * image wrote. */
int slabs_adopt(int fd, struct trace_header *header);

/* Writes at the log's end, which is `offset`. With `bytes` NULL, zeros are written. If the trace is
 * full, this waits for as long as a steward is seen to work on it. */
int slabs_append(int fd, const void *bytes, size_t size, uint64_t offset);

/* Finds a place in the file for a ring's chunk of `size` bytes. It may wait likewise. */
uint64_t slabs_place_ring(int fd, uint64_t size);

#endif
