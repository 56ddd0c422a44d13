#include "snapshot/memory.h"

#include <sys/uio.h>

static int file = -1;

/* A runtime's roots are found by many small reads, mostly of the same few pages. */
enum { CACHED_PAGES = 64, SMALL_READ = 256 };
static struct cache {
    uintptr_t addresses[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][PAGE_BYTES];
} * cache;

/* The file comes first, because process_vm_readv makes the kernel copy each page that is still
 * shared with a forked process. A process that has changed its user cannot open the file. */
void memory_open(void) {
    file = sys_open("/proc/thread-self/mem", O_RDONLY);
    cache = pages_map(sizeof *cache);
}

void memory_close(void) {
    if (file >= 0)
        sys_close(file);
    file = -1;
    if (cache)
        pages_unmap(cache, sizeof *cache);
    cache = NULL;
}

static bool read_directly(void *into, const void *from, size_t size) {
    struct iovec to = {into, size}, source = {(void *)from, size};
    return (long)size == (file >= 0 ? sys_read_at(file, into, size, (uintptr_t)from)
                                    : SYS(SYS_process_vm_readv, sys_tid(), &to, 1, &source, 1, 0));
}

bool memory_read(void *into, const void *from, size_t size) {
    uintptr_t offset = (uintptr_t)from % PAGE_BYTES, page = (uintptr_t)from - offset;
    if (!cache || !page || size > SMALL_READ || offset + size > PAGE_BYTES)
        return read_directly(into, from, size);
    size_t slot = page / PAGE_BYTES % CACHED_PAGES;
    if (cache->addresses[slot] != page)
        cache->addresses[slot] =
            read_directly(cache->pages[slot], (void *)page, PAGE_BYTES) ? page : 0;
    if (cache->addresses[slot])
        memcpy(into, cache->pages[slot] + offset, size);
    return cache->addresses[slot];
}
