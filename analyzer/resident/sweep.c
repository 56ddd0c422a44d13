#include "resident/sweep.h"

enum { LARGE_BLOCK = 128 << 10 };

static enum keeper keeper_of_part(enum memory_part part, enum keeper otherwise) {
    return part == MEMORY_PYTHON ? KEEPER_PYTHON : part == MEMORY_JULIA ? KEEPER_JULIA : otherwise;
}

/* Counts the bytes up to `end` as a block's own, or as its rounding if `figures` is NULL. */
static void take(struct sweep *sweep, uint64_t end, struct block_figures *figures) {
    if (end <= sweep->at)
        return;
    struct area area = {sweep->at, end};
    uint64_t size = end - sweep->at;
    uint64_t resident = sweep->resident ? areas_overlap(sweep->resident, area) : size;
    sweep->parts[figures ? MEMORY_LIVE : MEMORY_ROUNDING] += resident;
    if (figures) {
        figures->resident += resident;
        figures->untouched += size - resident;
    }
    sweep->at = end;
}

/* Returns the part of an address that is in no block, or MEMORY_PARTS if it is not resident. Lowers
 * `until` to where that may change. */
static enum memory_part part_at(const struct sweep *sweep, uint64_t address, uint64_t *until) {
    const struct area *pages = sweep->resident ? areas_find(sweep->resident, address, until) : NULL;
    if (sweep->resident && !pages)
        return MEMORY_PARTS;
    enum memory_part usual = pages ? pages->label : MEMORY_REMAINDER;
    if (usual != MEMORY_REMAINDER && usual != MEMORY_FREE && usual != MEMORY_DATA)
        return usual;
    const struct area *mapping = areas_find(sweep->mappings, address, until);
    if (mapping && mapping->label != MEMORY_MAPPINGS)
        return mapping->label;
    if (areas_find(sweep->footprint, address, until))
        return MEMORY_FREE;
    return mapping ? MEMORY_MAPPINGS : usual;
}

/* Returns the neighbour that holds the address, or NULL. Lowers `until` to where that may change.
 * The block above comes first, since in glibc it is the one that stops an arena from shrinking. */
static const struct swept_block *holder_of(const struct swept_block *below,
                                           const struct swept_block *above, uint64_t address,
                                           uint64_t *until) {
    if (above && address >= above->placement.held.start)
        return above;
    if (above)
        *until = MIN(*until, above->placement.held.start);
    if (address >= below->placement.held.end)
        return NULL;
    *until = MIN(*until, below->placement.held.end);
    return below;
}

/* Free memory that no block holds is taken to be of the keeper of the blocks beside it. */
static enum keeper keeper_beside(const struct sweep *sweep, const struct swept_block *above,
                                 uint64_t address) {
    const struct area *run = areas_find(sweep->footprint, address, NULL);
    return run && above && above->area.start < run->end ? above->keeper
           : run && sweep->last.area.end > run->start   ? sweep->last.keeper
                                                        : sweep->malloc_keeper;
}

/* Counts the bytes between the last block and `above`, which is NULL after the highest block. */
static void take_hole(struct sweep *sweep, const struct swept_block *above) {
    /* glibc keeps the links of a free chunk at its start, and the chunk's size at its end. */
    enum { CHUNK_HEAD = 40, CHUNK_TAIL = 8 };
    uint64_t end = above ? above->placement.taken.start : ADDRESS_LIMIT;
    struct area whole_pages = {round_up(sweep->at + CHUNK_HEAD, sweep->page_size),
                               round_down(end - MIN(end, CHUNK_TAIL), sweep->page_size)};
    for (uint64_t until; sweep->at < end; sweep->at = until) {
        until = end;
        enum memory_part part = part_at(sweep, sweep->at, &until);
        if (part == MEMORY_PARTS)
            continue;
        bool is_free = part == MEMORY_FREE || part == MEMORY_PYTHON || part == MEMORY_JULIA;
        const struct swept_block *holder =
            is_free ? holder_of(&sweep->last, above, sweep->at, &until) : NULL;
        uint64_t bytes = until - sweep->at;
        if (!sweep->resident && !holder && part != MEMORY_PYTHON) {
            sweep->vacated += part == MEMORY_FREE ? bytes : 0;
            continue;
        }
        sweep->parts[part] += bytes;
        if (holder) {
            holder->figures->pinned += bytes;
            sweep->free[holder->keeper].pinned += bytes;
            sweep->free[holder->keeper].whole_pages +=
                area_overlap(whole_pages, (struct area){sweep->at, until});
        } else if (part == MEMORY_FREE) {
            struct free_figures *figures = &sweep->free[keeper_beside(sweep, above, sweep->at)];
            figures->loose += bytes;
            if (areas_find(sweep->resident, sweep->at, NULL)->label == MEMORY_FREE)
                figures->loose_in_brk += bytes;
        }
    }
}

/* Counts the bytes of the open blocks up to the address, and closes those that end by then. */
static void close_blocks(struct sweep *sweep, uint64_t address) {
    while (sweep->open && sweep->open->len) {
        struct swept_block *inner =
            &g_array_index(sweep->open, struct swept_block, sweep->open->len - 1);
        uint64_t before = sweep->parts[MEMORY_LIVE];
        take(sweep, MIN(inner->area.end, address), inner->figures);
        if (inner->area.end - inner->area.start >= LARGE_BLOCK)
            sweep->large += sweep->parts[MEMORY_LIVE] - before;
        if (inner->area.end > address)
            return;
        sweep->last = *inner;
        g_array_set_size(sweep->open, sweep->open->len - 1);
    }
}

void sweep_add(struct sweep *sweep, struct area area, enum keeper keeper,
               struct block_figures *figures) {
    if (!sweep->open)
        sweep->open = g_array_new(false, false, sizeof(struct swept_block));
    const struct area *around = areas_find(sweep->mappings, area.start, NULL);
    if (around && around->label != MEMORY_MAPPINGS)
        keeper = keeper_of_part(around->label, keeper);
    else
        around = areas_find(sweep->footprint, area.start, NULL);
    struct swept_block block = {area, keeper_place(keeper, area, around, sweep->page_size), keeper,
                                figures};
    figures->blocks++;
    close_blocks(sweep, area.start);
    if (!sweep->open->len) {
        take(sweep, MIN(sweep->last.placement.taken.end, area.start), NULL);
        take_hole(sweep, &block);
        take(sweep, area.start, NULL);
    }
    g_array_append_val(sweep->open, block);
}

void sweep_finish(struct sweep *sweep) {
    close_blocks(sweep, ADDRESS_LIMIT);
    take(sweep, sweep->last.placement.taken.end, NULL);
    take_hole(sweep, NULL);
    g_clear_pointer(&sweep->open, g_array_unref);
}
