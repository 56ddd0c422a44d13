#include "resident/survey.h"

#include "resident/footprint.h"
#include "resident/kinds.h"

guint image_at(const struct catalog *catalog, uint64_t stamp) {
    guint index = 0;
    while (index + 1 < catalog->images->len &&
           g_array_index(catalog->images, struct image, index + 1).stamp <= stamp)
        index++;
    return index;
}

struct tracker {
    const struct catalog *catalog;
    struct footprint footprint;
    uint64_t from, to; /* stamps */
    enum keeper malloc_keeper;
};

static void track(void *context, const struct occurrence *what, const struct cell_key *key,
                  uint32_t cell, const char *region) {
    struct tracker *tracker = context;
    struct footprint *footprint = &tracker->footprint;
    const struct event *event = what->event;
    if (!key || !what->address || event->stamp < tracker->from || event->stamp > tracker->to)
        return;
    /* Whatever lay in these pages before, they are now another mapping's, or no one's. */
    if (key->heap == HEAP_MMAP)
        return footprint_remove(footprint, event->address, event->size);
    unsigned flags = CATALOG_GET(tracker->catalog->heaps, struct heap, key->heap).flags;
    if (what->is_free || !(flags & HEAP_FREES_KNOWN))
        return;
    /* A mapping that glibc makes for one block goes with that block. */
    struct area block = area_of(what->address, event->size);
    if (tracker->malloc_keeper == KEEPER_GLIBC && !(flags & HEAP_CARVED) &&
        glibc_may_have_mapped(block, footprint->page_size) &&
        !footprint_has(footprint, round_down(block.start, footprint->page_size) - 1))
        return;
    footprint_add(footprint, what->address, event->size);
}

static GArray *find_footprint(const struct inspection *inspection, enum keeper malloc_keeper,
                              uint64_t stamp) {
    const struct catalog *catalog = inspection->catalog;
    guint image = image_at(catalog, stamp);
    struct tracker tracker = {
        .catalog = catalog,
        .from = image ? g_array_index(catalog->images, struct image, image).stamp : 0,
        .to = stamp,
        .malloc_keeper = malloc_keeper};
    footprint_init(&tracker.footprint, inspection->process->page_size);
    struct query everything = {.filter = {.heaps = (char *[]){"all", NULL},
                                          .to = inspection->query->filter.to,
                                          .has_to = inspection->query->filter.has_to}};
    struct replay_result result = replay(inspection->trace, catalog, NULL, NULL, &everything, NULL,
                                         &(struct watcher){track, &tracker}, NO_CENSUS);
    replay_result_deinit(&result);
    GArray *areas = footprint_areas(&tracker.footprint);
    footprint_deinit(&tracker.footprint);
    return areas;
}

static const struct cell_key *key_of(const struct inspection *inspection,
                                     const struct live_block *block) {
    return &g_array_index(inspection->result->cells, struct cell, block->cell).key;
}

/* Lists the live ranges of the mmap heap, and counts them in their cells' figures. */
static GArray *list_mappings(const struct inspection *inspection, const GArray *resident,
                             struct block_figures *by_cell) {
    GArray *mappings = areas_new();
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        const struct live_block *block = &inspection->census->blocks[i];
        const struct cell_key *key = key_of(inspection, block);
        if (key->heap != HEAP_MMAP)
            continue;
        struct area area = area_of(block->address, block->size);
        uint64_t size = area.end - area.start;
        uint64_t touched = resident ? areas_overlap(resident, area) : size;
        by_cell[block->cell].blocks++;
        by_cell[block->cell].resident += touched;
        by_cell[block->cell].untouched += size - touched;
        const struct mmap_usage *usage =
            g_hash_table_lookup(inspection->result->mappings, GUINT_TO_POINTER(key->node));
        area = area_pages(area, inspection->process->page_size);
        area.label = usage && usage->has_arenas ? MEMORY_PYTHON
                                                : kind_of_mmap(inspection->catalog, key->node);
        areas_append(mappings, area);
    }
    return mappings;
}

void survey_run(struct sweep *sweep, struct block_figures *by_cell,
                const struct inspection *inspection, const GArray *resident, uint64_t stamp) {
    const struct catalog *catalog = inspection->catalog;
    enum keeper malloc_keeper = keeper_named(
        CATALOG_GET(catalog->images, struct image, image_at(catalog, stamp)).allocator);
    g_autoptr(GArray) footprint = find_footprint(inspection, malloc_keeper, stamp);
    g_autoptr(GArray) mappings = list_mappings(inspection, resident, by_cell);
    *sweep = (struct sweep){resident, footprint, mappings, malloc_keeper,
                            inspection->process->page_size};
    /* Any heap that is not carved out of other memory takes its blocks from malloc, or else from a
     * runtime's pages. */
    g_autofree enum keeper *keepers = g_new(enum keeper, catalog->heaps->len + 1);
    for (guint i = 0; i <= catalog->heaps->len; i++) {
        struct heap heap = CATALOG_GET(catalog->heaps, struct heap, i);
        keepers[i] = heap.flags & HEAP_CARVED ? keeper_named(heap.name) : malloc_keeper;
    }
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        const struct live_block *block = &inspection->census->blocks[i];
        uint32_t heap = key_of(inspection, block)->heap;
        if (heap != HEAP_MMAP)
            sweep_add(sweep, area_of(block->address, block->size),
                      keepers[MIN(heap, catalog->heaps->len)], &by_cell[block->cell]);
    }
    sweep_finish(sweep);
}
