/* Holds 40 MB of a jemalloc that is linked in under a prefix, as Rust's jemallocator has it. */
#include <stddef.h>
#include <sys/mman.h>

void *_rjem_malloc(size_t size);

/* The blocks are never touched, so resident memory does not give them away. */
void hold(void) {
    for (int i = 0; i < 40; i++)
        _rjem_malloc(1000000);
}

/* A mapping that is none of the allocator's. */
void *map(void) {
    void *volatile pages = mmap(NULL, 32 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages;
}

int main(void) { hold(); }
