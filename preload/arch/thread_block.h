/* Fields of glibc's thread control block, for versions of glibc that have no function to read
 * them. Those versions no longer change, so neither do the offsets. */
#ifndef PRELOAD_THREAD_BLOCK_H
#define PRELOAD_THREAD_BLOCK_H

#include <stdint.h>

enum thread_block_field {
    THREAD_BLOCK_HAS_THREADS = 0x18, /* nonzero once the process has made a thread */
    THREAD_BLOCK_TID = 0x2d0,
};

/* The size of the whole block before glibc 2.34, which exports it. */
enum { THREAD_BLOCK_SIZE = 2304 };

static inline uint32_t thread_block_read(enum thread_block_field field) {
    return *(const volatile uint32_t *)((const char *)__builtin_thread_pointer() + field);
}

#endif
