/* Ranges of addresses, and sorted arrays of them. */
#ifndef ANALYZER_RESIDENT_AREAS_H
#define ANALYZER_RESIDENT_AREAS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Addresses are cut off here, so that no sum of a damaged trace's numbers overflows. */
#define ADDRESS_LIMIT ((uint64_t)1 << 60)

struct area {
    uint64_t start, end;
    unsigned label; /* its meaning is up to the array that holds the area */
};

static inline struct area area_of(uint64_t address, uint64_t size) {
    address = MIN(address, ADDRESS_LIMIT);
    return (struct area){address, address + MIN(size, ADDRESS_LIMIT - address)};
}

static inline uint64_t round_down(uint64_t value, uint64_t unit) { return value - value % unit; }

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return round_down(value + unit - 1, unit);
}

/* Widens an area to the pages that it touches. */
static inline struct area area_pages(struct area area, uint64_t page_size) {
    return (struct area){round_down(area.start, page_size), round_up(area.end, page_size)};
}

static inline uint64_t area_overlap(struct area a, struct area b) {
    uint64_t start = MAX(a.start, b.start), end = MIN(a.end, b.end);
    return end > start ? end - start : 0;
}

/* An array of areas is sorted by address, and its areas do not overlap. */
static inline GArray *areas_new(void) { return g_array_new(false, false, sizeof(struct area)); }

/* Appends as much of the area as lies above the last one. */
void areas_append(GArray *areas, struct area area);

/* Returns the area around the address, or NULL. Unless `until` is NULL, it is lowered to the next
 * address for which the answer is another. */
const struct area *areas_find(const GArray *areas, uint64_t address, uint64_t *until);

/* Returns how many bytes of `area` lie in the areas. */
uint64_t areas_overlap(const GArray *areas, struct area area);

#endif
