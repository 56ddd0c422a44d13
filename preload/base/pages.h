/* The tracer's own memory. It comes straight from mmap, never from the program's heap.
 *
 * The ranges are listed, so that they can be left out when the program locks all of its memory:
 * they would count against its RLIMIT_MEMLOCK. Snapshots leave them out too. Every function is safe
 * in a signal handler. */
#ifndef PRELOAD_PAGES_H
#define PRELOAD_PAGES_H

#include <stddef.h>
#include <stdint.h>

struct page_range {
    uintptr_t start, end;
};

/* Returns zeroed pages, or NULL. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* Gives the memory back but leaves it readable, as zeros, for readers that take no lock. */
void pages_retire(void *pages, size_t size);

/* The bytes that pages_map gave and that were not given back. Reports take this as an upper bound
 * of the tracer's resident memory. */
uint64_t pages_in_use(void);

/* Returns the lowest address of a new stack that has a guard page below it, or NULL. A stack is
 * mostly untouched, so pages_in_use leaves it out. It is never unmapped. */
void *pages_map_stack(size_t size);

/* Maps a part of a file, shared and writable. Returns its address, or minus the error number. */
long pages_map_file(int fd, uint64_t offset, size_t size);
void pages_unmap_file(void *pages, size_t size);

/* Lists memory that the loader mapped for the tracer. */
void pages_adopt(uintptr_t start, uintptr_t end);

/* The lowest listed range that ends above `address`. Both bounds are UINTPTR_MAX if none does. */
struct page_range pages_next_own(uintptr_t address);

/* Calls `visit` for each listed range, in no order. */
void pages_each_own(void (*visit)(struct page_range range, void *context), void *context);

/* Call before mlockall. Later mappings of the tracer's are then not locked by MCL_FUTURE. */
void pages_avoid_locking(void);

#endif
