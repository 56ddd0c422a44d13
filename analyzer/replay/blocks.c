#include "replay/blocks.h"

#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256 };

void blocks_deinit(struct blocks *blocks) {
    g_free(blocks->slots);
    *blocks = (struct blocks){0};
}

/* A table that stayed large would make each clearing slow. */
void blocks_clear(struct blocks *blocks) {
    if (blocks->count)
        blocks_deinit(blocks);
}

/* The time in a large table goes mostly to page faults and TLB misses, which huge pages reduce. */
static void ask_for_huge_pages(void *memory, size_t size) {
    enum { WORTHWHILE = 4 << 20 };
    size_t before = (uintptr_t)memory % (size_t)getpagesize();
    if (size >= WORTHWHILE)
        madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}

/* Each collision is a mispredicted branch, so the table is sparse while that is cheap. The largest
 * tables are dense, since they decide how much memory the analyzer needs. */
static size_t limit_for(size_t capacity) {
    if (capacity >= 1 << 24)
        return capacity / 3 * 2;
    return capacity / (capacity < 1 << 16 ? 16 : capacity < 1 << 22 ? 4 : 2);
}

void blocks_grow(struct blocks *blocks) {
    struct blocks old = *blocks;
    size_t capacity = old.slots ? 2 * (old.mask + 1) : FIRST_CAPACITY;
    blocks->slots = g_new0(struct block, capacity);
    ask_for_huge_pages(blocks->slots, capacity * sizeof *blocks->slots);
    blocks->mask = capacity - 1;
    blocks->limit = limit_for(capacity);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].address)
            *blocks_probe(blocks, old.slots[i].address) = old.slots[i];
    g_free(old.slots);
}
