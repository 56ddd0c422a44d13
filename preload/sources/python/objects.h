/* Records the blocks of Python's own allocator in the heap "python", each with its type. */
#ifndef PRELOAD_PYTHON_OBJECTS_H
#define PRELOAD_PYTHON_OBJECTS_H

#include "record/heap.h"

/* Python has an allocator for each of these. The values are those of PyMemAllocatorDomain. */
enum python_domain { DOMAIN_RAW, DOMAIN_BUFFERS, DOMAIN_OBJECTS, DOMAINS };

struct python_block {
    void *address;
    size_t size;
    enum python_domain domain;
};

/* ---- objects.c ---- */

HOT_EXTERN struct heap python_heap;

/* The stages of an allocation: the first comes before the real call, and the second after it.
 * `is_blank` says that the block's contents are undefined. */
void objects_before_allocation(void);
void objects_log(void *address, size_t size, enum python_domain domain, bool is_blank,
                 const struct frame *caller);

/* Call it before a block is freed or resized. */
void objects_before_release(const void *address);

/* ---- types.c ---- */

/* The bytes that Python's debugging allocator puts before each block that the hooks see. */
extern size_t types_guard_bytes;

/* True if this process's trace has the heap and the ids that the functions below need. */
bool types_ready(void);

/* The id of the type that stands for all blocks which are no objects. */
uint32_t types_storage(void);

/* Wipes what an earlier object left in a new block, where types_identify would look. */
void types_wipe(const struct python_block *block);

/* The id of the type of the object in a block, or 0 if the block holds none or none yet. */
uint32_t types_identify(const struct python_block *block);

/* A class is an object of at least this size. */
enum { SMALLEST_CLASS = 400 };

/* Forgets the class that used to be in this block, since a new one may come to be there. */
void types_forget_at(const void *address);

#endif
