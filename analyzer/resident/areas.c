#include "resident/areas.h"

void areas_append(GArray *areas, struct area area) {
    if (areas->len)
        area.start = MAX(area.start, g_array_index(areas, struct area, areas->len - 1).end);
    if (area.start < area.end)
        g_array_append_val(areas, area);
}

/* Returns the index of the first area that ends above the address. */
static guint first_above(const GArray *areas, uint64_t address) {
    guint low = 0, high = areas->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(areas, struct area, middle).end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct area *areas_find(const GArray *areas, uint64_t address, uint64_t *until) {
    guint index = first_above(areas, address);
    if (index == areas->len)
        return NULL;
    const struct area *area = &g_array_index(areas, struct area, index);
    bool is_inside = area->start <= address;
    if (until)
        *until = MIN(*until, is_inside ? area->end : area->start);
    return is_inside ? area : NULL;
}

uint64_t areas_overlap(const GArray *areas, struct area area) {
    uint64_t bytes = 0;
    for (guint i = first_above(areas, area.start);
         i < areas->len && g_array_index(areas, struct area, i).start < area.end; i++)
        bytes += area_overlap(g_array_index(areas, struct area, i), area);
    return bytes;
}
