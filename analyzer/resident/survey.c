#include "resident/survey.h"

#include "base/intern.h"
#include "resident/kinds.h"
#include "resident/pymalloc.h"
#include "symbols/allocators.h"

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
    struct pymalloc pymalloc;
    uint64_t from, to; /* stamps */
    enum keeper malloc_keeper;
    enum keeper *keepers; /* by heap, and one more for unknown ids */
    bool is_free_threaded;
    const char *python_heap; /* its interned name */
};

static bool is_free_threaded(const struct inspection *inspection) {
    const GArray *codes = inspection->catalog->codes;
    for (guint i = 0; i < codes->len; i++) {
        const struct code *code = &g_array_index(codes, struct code, i);
        if (code->kind == CODE_MODULE && code->flags & MODULE_INTERPRETER &&
            symbolizer_allocators(inspection->profile->symbolizer, code) &
                1U << ALLOCATOR_FREE_THREADED)
            return true;
    }
    return false;
}

static bool is_python(const struct tracker *tracker, uint32_t heap) {
    return CATALOG_GET(tracker->catalog->heaps, struct heap, heap).name == tracker->python_heap;
}

/* Returns the keeper of a heap's blocks, unless they lie in a runtime's pages. A heap that is not
 * carved out of other memory takes its blocks from malloc. */
static enum keeper keeper_of(const struct tracker *tracker, uint32_t id) {
    struct heap heap = CATALOG_GET(tracker->catalog->heaps, struct heap, id);
    if (tracker->is_free_threaded && is_python(tracker, id))
        return KEEPER_FREE_THREADED;
    return heap.flags & HEAP_CARVED ? keeper_named(heap.name) : tracker->malloc_keeper;
}

static enum keeper keeper_at(const struct tracker *tracker, uint32_t heap) {
    return tracker->keepers[MIN(heap, tracker->catalog->heaps->len)];
}

static void tracker_init(struct tracker *tracker, const struct inspection *inspection,
                         uint64_t stamp) {
    const struct catalog *catalog = inspection->catalog;
    guint index = image_at(catalog, stamp);
    struct image image = CATALOG_GET(catalog->images, struct image, index);
    *tracker = (struct tracker){.catalog = catalog,
                                .from = index ? image.stamp : 0,
                                .to = stamp,
                                .malloc_keeper = keeper_named(image.allocator),
                                .is_free_threaded = is_free_threaded(inspection),
                                .python_heap = intern(TRACE_PYTHON_HEAP)};
    footprint_init(&tracker->footprint, inspection->process->page_size);
    pymalloc_init(&tracker->pymalloc);
    tracker->keepers = g_new(enum keeper, catalog->heaps->len + 1);
    for (guint i = 0; i <= catalog->heaps->len; i++)
        tracker->keepers[i] = keeper_of(tracker, i);
}

static void tracker_deinit(struct tracker *tracker) {
    footprint_deinit(&tracker->footprint);
    pymalloc_deinit(&tracker->pymalloc);
    g_free(tracker->keepers);
}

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
    struct area block = area_of(what->address, event->size);
    if (is_python(tracker, key->heap) && !tracker->is_free_threaded &&
        pymalloc_note(&tracker->pymalloc, block, footprint))
        return;
    /* A mapping that glibc makes for one block goes with that block. */
    if (keeper_at(tracker, key->heap) == KEEPER_GLIBC &&
        glibc_may_have_mapped(block, footprint->page_size) &&
        !footprint_has(footprint, round_down(block.start, footprint->page_size) - 1))
        return;
    footprint_add(footprint, what->address, event->size);
}

static void track_all(struct tracker *tracker, const struct inspection *inspection) {
    struct query everything = {.filter = {.heaps = (char *[]){"all", NULL},
                                          .to = inspection->query->filter.to,
                                          .has_to = inspection->query->filter.has_to}};
    struct replay_result result =
        replay(inspection->trace, tracker->catalog, NULL, NULL, &everything, NULL,
               &(struct watcher){track, tracker, .takes_blocks = true}, NO_CENSUS);
    if (result.folded.stamp > tracker->from)
        profile_note(inspection->profile,
                     "Pages that held only blocks which were freed before the last fold of --keep "
                     "are not known to be an allocator's, and may be listed under another part.");
    replay_result_deinit(&result);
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

static int compare_areas(gconstpointer left, gconstpointer right) {
    const struct area *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Returns the mappings together with the arenas that Python's live objects lie in. */
static GArray *add_arenas(const GArray *mappings, struct tracker *tracker,
                          const struct inspection *inspection) {
    g_autoptr(GArray) all = areas_new();
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        const struct live_block *block = &inspection->census->blocks[i];
        if (is_python(tracker, key_of(inspection, block)->heap) &&
            !areas_find(mappings, block->address, NULL))
            pymalloc_list(&tracker->pymalloc, area_of(block->address, block->size), all);
    }
    for (guint i = 0; i < all->len; i++)
        g_array_index(all, struct area, i).label = MEMORY_PYTHON;
    g_array_sort(g_array_append_vals(all, mappings->data, mappings->len), compare_areas);
    GArray *apart = areas_new();
    for (guint i = 0; i < all->len; i++)
        areas_append(apart, g_array_index(all, struct area, i));
    return apart;
}

void survey_run(struct sweep *sweep, struct block_figures *by_cell,
                const struct inspection *inspection, const GArray *resident, uint64_t stamp) {
    struct tracker tracker;
    tracker_init(&tracker, inspection, stamp);
    track_all(&tracker, inspection);
    g_autoptr(GArray) footprint = footprint_areas(&tracker.footprint);
    g_autoptr(GArray) recorded = list_mappings(inspection, resident, by_cell);
    g_autoptr(GArray) mappings = add_arenas(recorded, &tracker, inspection);
    *sweep = (struct sweep){resident, footprint, mappings, tracker.malloc_keeper,
                            inspection->process->page_size};
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        const struct live_block *block = &inspection->census->blocks[i];
        uint32_t heap = key_of(inspection, block)->heap;
        if (heap != HEAP_MMAP)
            sweep_add(sweep, area_of(block->address, block->size), keeper_at(&tracker, heap),
                      &by_cell[block->cell]);
    }
    sweep_finish(sweep);
    tracker_deinit(&tracker);
}
