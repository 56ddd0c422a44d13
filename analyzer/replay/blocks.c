#include "replay/blocks.h"

#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256, MANY_BLOCKS = 1 << 16 };

void blocks_deinit(struct blocks *blocks) {
    g_free(blocks->slots);
    g_clear_pointer(&blocks->districts, districts_free);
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

/* Each collision is a mispredicted branch, so the slots are sparse while that is cheap. */
static size_t limit_for(size_t capacity) {
    if (capacity >= 1 << 24)
        return capacity / 3 * 2;
    return capacity / (capacity < 1 << 16 ? 16 : capacity < 1 << 20 ? 4 : 2);
}

/* Moves the blocks to new slots, or to the districts if they belong there. */
static void rebuild(struct blocks *blocks, size_t capacity) {
    struct blocks old = *blocks;
    blocks->slots = g_new0(struct block, capacity);
    ask_for_huge_pages(blocks->slots, capacity * sizeof *blocks->slots);
    blocks->mask = capacity - 1;
    blocks->limit = blocks->districts ? 0 : limit_for(capacity);
    blocks->count = blocks->in_districts;
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].address)
            blocks_put(blocks, old.slots[i]);
    g_free(old.slots);
}

static struct block put_large_among_many(struct blocks *blocks, struct block block) {
    struct block replaced = blocks_take(blocks, block.address);
    if (blocks->count - blocks->in_districts >= limit_for(blocks->mask + 1))
        rebuild(blocks, 2 * (blocks->mask + 1));
    blocks_put_in_slot(blocks, block);
    return replaced;
}

struct block blocks_put_slowly(struct blocks *blocks, struct block block) {
    if (blocks->districts)
        return put_large_among_many(blocks, block);
    if (blocks->count < MANY_BLOCKS) {
        rebuild(blocks, blocks->slots ? 2 * (blocks->mask + 1) : FIRST_CAPACITY);
    } else {
        blocks->districts = districts_new();
        rebuild(blocks, FIRST_CAPACITY);
    }
    return blocks_put(blocks, block);
}

struct block blocks_find(const struct blocks *blocks, uint64_t address) {
    const struct block *slot = blocks->slots ? blocks_probe(blocks, address) : NULL;
    if (slot && slot->address)
        return *slot;
    return blocks->districts ? districts_find(blocks->districts, address) : (struct block){0};
}

/* The places of the slots come first, and then those of the districts. */
bool blocks_next(const struct blocks *blocks, uint64_t *place, struct block *block) {
    uint64_t slots = blocks->slots ? blocks->mask + 1 : 0;
    while (*place < slots)
        if ((*block = blocks->slots[(*place)++]).address)
            return true;
    uint64_t within = *place - slots;
    bool found = blocks->districts && districts_next(blocks->districts, &within, block);
    *place = slots + within;
    return found;
}
