#include "replay/districts.h"

#include <glib.h>

enum { OFFSET_BITS = 16, FEWEST_SLOTS = 4, FEWEST_DISTRICTS = 64 };

/* A slot keeps its offset when its block is freed, since allocators soon use an address again. */
enum { UNUSED, FREED, LIVE };

struct slot {
    uint16_t offset;
    uint16_t state; /* UNUSED, FREED, or LIVE plus the block's size */
    uint32_t cell, thread;
};

struct district {
    uint64_t number;    /* the high bits of its addresses */
    struct slot *slots; /* NULL in an empty place of the directory */
    uint32_t capacity, count;
    uint32_t room; /* how many more of the unused slots may be used before it is resized */
    uint32_t most; /* the greatest count since it was last resized */
};

struct districts {
    struct district *directory; /* a hash table by number, which is at most half full */
    size_t mask, count;
};

struct districts *districts_new(void) {
    struct districts districts = {g_new0(struct district, FEWEST_DISTRICTS), FEWEST_DISTRICTS - 1};
    return g_memdup2(&districts, sizeof districts);
}

void districts_free(struct districts *districts) {
    for (size_t i = 0; i <= districts->mask; i++)
        g_free(districts->directory[i].slots);
    g_free(districts->directory);
    g_free(districts);
}

/* Returns the district with that number, or the empty place where it would be. */
static inline struct district *district_at(const struct districts *districts, uint64_t number) {
    size_t index = (number * 0x9e3779b97f4a7c15U >> 32) & districts->mask;
    while (districts->directory[index].number != number && districts->directory[index].slots)
        index = (index + 1) & districts->mask;
    return &districts->directory[index];
}

/* The golden ratio spreads evenly spaced blocks evenly, so even a dense table has short probes. */
static inline uint32_t home_of(const struct district *district, uint16_t offset) {
    uint32_t mixed = (uint16_t)(offset >> 4 | offset << 12) * 0x9e3779b9U;
    return (uint32_t)((uint64_t)mixed * district->capacity >> 32);
}

/* Returns the slot with that offset, or the unused slot where it would be. */
static inline struct slot *probe(const struct district *district, uint16_t offset) {
    struct slot *slot = &district->slots[home_of(district, offset)];
    while (slot->offset != offset && slot->state != UNUSED)
        if (G_UNLIKELY(++slot == district->slots + district->capacity))
            slot = district->slots;
    return slot;
}

static inline struct block block_in(const struct district *district, const struct slot *slot) {
    if (slot->state < LIVE)
        return (struct block){0};
    return (struct block){district->number << OFFSET_BITS | slot->offset,
                          (uint64_t)slot->state - LIVE,
                          slot->cell,
                          {slot->thread}};
}

/* Makes a table that is four fifths full with that many blocks, and has no freed slots. */
static void resize(struct district *district, uint32_t blocks) {
    struct district old = *district;
    district->capacity = MAX(blocks + blocks / 4 + 1, FEWEST_SLOTS);
    district->room = district->capacity * 4 / 5 - district->count;
    district->most = district->count;
    district->slots = g_new0(struct slot, district->capacity);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].state >= LIVE)
            *probe(district, old.slots[i].offset) = old.slots[i];
    g_free(old.slots);
}

/* Districts that have become empty are dropped only here, since blocks tend to come back. */
static void rebuild_directory(struct districts *districts) {
    struct districts old = *districts;
    size_t capacity = FEWEST_DISTRICTS;
    districts->count = 0;
    for (size_t i = 0; i <= old.mask; i++)
        districts->count += old.directory[i].count > 0;
    while (capacity < 3 * districts->count)
        capacity *= 2;
    districts->directory = g_new0(struct district, capacity);
    districts->mask = capacity - 1;
    for (size_t i = 0; i <= old.mask; i++)
        if (old.directory[i].count)
            *district_at(districts, old.directory[i].number) = old.directory[i];
        else
            g_free(old.directory[i].slots);
    g_free(old.directory);
}

/* Adds the district or resizes it. A heap mostly grows upward with blocks of like sizes, so a
 * district that is filling gets as much room as the one below it needs, in one step. */
__attribute__((noinline)) static struct district *make_room(struct districts *districts,
                                                            uint64_t number) {
    enum { FILLING = 24 };
    if (!district_at(districts, number)->slots && 2 * districts->count > districts->mask)
        rebuild_directory(districts);
    struct district *district = district_at(districts, number);
    uint32_t count = district->count, below = district_at(districts, number - 1)->count;
    districts->count += !district->slots;
    district->number = number;
    resize(district, count < FILLING ? 2 * count + 3 : MAX(count + count / 3, below + below / 8));
    return district;
}

bool districts_put(struct districts *districts, const struct block *block, struct block *replaced) {
    struct district *district = district_at(districts, block->address >> OFFSET_BITS);
    if (G_UNLIKELY(!district->room))
        district = make_room(districts, block->address >> OFFSET_BITS);
    struct slot *slot = probe(district, (uint16_t)block->address);
    bool replaces = slot->state >= LIVE;
    if (G_UNLIKELY(replaces))
        *replaced = block_in(district, slot);
    district->count += !replaces;
    district->room -= slot->state == UNUSED;
    district->most = MAX(district->most, district->count);
    *slot = (struct slot){(uint16_t)block->address, (uint16_t)(block->size + LIVE), block->cell,
                          block->thread};
    return replaces;
}

struct block districts_take(struct districts *districts, uint64_t address) {
    struct district *district = district_at(districts, address >> OFFSET_BITS);
    struct slot *slot = district->count ? probe(district, (uint16_t)address) : NULL;
    if (!slot || slot->state < LIVE)
        return (struct block){0};
    struct block taken = block_in(district, slot);
    slot->state = FREED;
    if (G_UNLIKELY(--district->count < district->most / 16))
        resize(district, 2 * district->count);
    return taken;
}

struct block districts_find(const struct districts *districts, uint64_t address) {
    const struct district *district = district_at(districts, address >> OFFSET_BITS);
    return district->count ? block_in(district, probe(district, (uint16_t)address))
                           : (struct block){0};
}

void districts_prefetch(const struct districts *districts, uint64_t address) {
    const struct district *district = district_at(districts, address >> OFFSET_BITS);
    if (district->slots)
        __builtin_prefetch(&district->slots[home_of(district, (uint16_t)address)]);
}

/* The high half of a place is an index in the directory, and the low half that of a slot. */
bool districts_next(const struct districts *districts, uint64_t *place, struct block *block) {
    for (; *place >> 32 <= districts->mask; *place = (*place | UINT32_MAX) + 1) {
        const struct district *district = &districts->directory[*place >> 32];
        while ((uint32_t)*place < district->capacity) {
            *block = block_in(district, &district->slots[(uint32_t)(*place)++]);
            if (block->address)
                return true;
        }
    }
    return false;
}
