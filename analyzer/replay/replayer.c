#include "replay/replayer.h"

#include "base/containers.h"
#include "replay/collected.h"
#include "replay/nesting.h"
#include "replay/ranges.h"
#include "runtimes/runtimes.h"

bool filters_want_heap(const struct filters *filter, struct heap heap) {
    const char *const *names = (const char *const *)filter->heaps;
    if (!names)
        return !(heap.flags & HEAP_ON_REQUEST);
    return g_strv_contains(names, "all") || (heap.name && g_strv_contains(names, heap.name));
}

bool filters_want_thread(const struct filters *filter, struct thread thread) {
    const char *const *names = (const char *const *)filter->threads;
    g_autofree char *tid = g_strdup_printf("%u", thread.tid);
    return !names || g_strv_contains(names, tid) ||
           (thread.name && g_strv_contains(names, thread.name));
}

/* Numba's counter leaves out the blocks that are resized. */
static uint32_t uncounted_type_of(const struct catalog *catalog, uint32_t heap) {
    for (guint i = 0; i < catalog->types->len; i++) {
        struct type type = g_array_index(catalog->types, struct type, i);
        if (type.heap == heap && g_strcmp0(type.name, "reallocation") == 0)
            return i;
    }
    return UINT32_MAX;
}

/* True if this query can take the fast path for plain events: their cell follows from their node,
 * and no filter or watcher has to see them. */
static bool has_plain_events(const struct replayer *replayer) {
    const struct query *query = replayer->query;
    const struct heap_state *heap = &replayer->heaps[MIN(HEAP_MALLOC, replayer->heap_count)];
    bool has_regions = false;
    for (uint32_t i = 0; i < replayer->regions.count; i++)
        has_regions |= replayer->regions.all[i].path != NULL;
    return heap->wanted && !heap->by_size && !heap->sample_bytes && !heap->ranges &&
           heap->flags & HEAP_FREES_KNOWN && !replayer->watcher && !query->filter.threads &&
           !query->filter.region && !(has_regions && replayer->regions.misses_begins) &&
           !query->filter.timed.file && !(heap->is_timed && replayer->schedule.schedule) &&
           !replayer->from && !(query->show.keys & (BY_THREAD | BY_ALIGNMENT)) &&
           !replayer->context_masks[CONTEXT_REGION] && !replayer->context_masks[CONTEXT_JOB];
}

/* Lengthens an array that has one more element than `count`, for unknown ids. That element and the
 * new ones become zeros. */
static void *lengthen(void *array, size_t size, size_t count, size_t new_count) {
    if (!array)
        return g_malloc0_n(new_count + 1, size);
    if (new_count == count)
        return array;
    char *longer = g_realloc_n(array, new_count + 1, size);
    memset(longer + count * size, 0, (new_count + 1 - count) * size);
    return longer;
}

/* The table holds only displaced cells, so a cell must enter it before its slot is cleared. */
static void grow_nodes(struct replayer *replayer, uint32_t count) {
    if (replayer->recent_cells && replayer->recent_cells[replayer->node_count])
        play_list_cell(replayer, replayer->recent_cells[replayer->node_count] - 1);
    replayer->recent_cells =
        lengthen(replayer->recent_cells, sizeof(uint32_t), replayer->node_count, count);
    if (has_plain_events(replayer))
        replayer->plain_cells =
            lengthen(replayer->plain_cells, sizeof(uint32_t), replayer->node_count, count);
    else
        g_clear_pointer(&replayer->plain_cells, g_free);
    replayer->node_count = count;
}

static struct heap_state heap_state_for(struct replayer *replayer, uint32_t id) {
    const struct query *query = replayer->query;
    struct heap heap = CATALOG_GET(replayer->catalog->heaps, struct heap, id);
    return (struct heap_state){
        .flags = heap.flags,
        .sample_bytes = id == HEAP_MMAP ? 0 : replayer->sample_bytes,
        .wanted = filters_want_heap(&query->filter, heap),
        .by_size = query->show.keys & BY_SIZE || runtimes_keep_sizes(heap.name),
        .is_timed = query->filter.heaps || g_strcmp0(heap.name, TIMED_HEAP) == 0,
        .level = heap.flags & HEAP_ON_REQUEST ? &replayer->on_request : &replayer->usual,
        .ranges = heap.flags & HEAP_RANGES ? ranges_new() : NULL,
        .collected = collected_new(heap.flags),
    };
}

static bool grow_heaps(struct replayer *replayer) {
    const struct catalog *catalog = replayer->catalog;
    uint32_t known = replayer->heap_count, count = catalog->heaps->len;
    bool is_sound = true;
    replayer->heaps = lengthen(replayer->heaps, sizeof *replayer->heaps, known, count);
    replayer->heap_count = count;
    for (uint32_t i = 0; i <= count; i++) {
        if (i >= known && count > known) {
            replayer->heaps[i] = heap_state_for(replayer, i);
            if (replayer->heaps[i].flags & HEAP_FROM_MALLOC)
                g_array_append_val(replayer->from_malloc, i);
        }
        is_sound &= replayer->heaps[i].flags == CATALOG_GET(catalog->heaps, struct heap, i).flags;
        replayer->heaps[i].uncounted_type = uncounted_type_of(catalog, i);
    }
    if (count > known)
        nesting_grow(replayer);
    return is_sound;
}

static bool grow_threads(struct replayer *replayer) {
    const struct filters *filter = &replayer->query->filter;
    const GArray *threads = replayer->catalog->threads;
    uint32_t known = replayer->thread_count;
    bool is_sound = true;
    replayer->threads = lengthen(replayer->threads, sizeof *replayer->threads, known, threads->len);
    replayer->thread_count = threads->len;
    for (uint32_t i = filter->threads ? 0 : known; i <= threads->len; i++) {
        struct thread_state *thread = &replayer->threads[i];
        bool is_wanted = filters_want_thread(filter, CATALOG_GET(threads, struct thread, i));
        is_sound &= is_wanted == thread->wanted || !thread->last_address;
        thread->wanted = is_wanted;
    }
    return is_sound;
}

bool replayer_grow(struct replayer *replayer, const struct trace *trace) {
    /* Inferred nodes beyond this room share one slot, which is only slower. */
    enum { INFERRED_NODES = 1 << 18 };
    bool has_same_heaps = grow_heaps(replayer), has_same_threads = grow_threads(replayer);
    struct regions old = replayer->regions;
    regions_init_from(&replayer->regions, &old, trace, replayer->catalog, &replayer->query->filter);
    regions_deinit(&old);
    grow_nodes(replayer, replayer->catalog->nodes->len + (replayer->infers ? INFERRED_NODES : 0));
    return has_same_heaps && has_same_threads;
}

void replayer_init(struct replayer *replayer, const struct trace *trace,
                   const struct catalog *catalog, const struct query *query,
                   struct replayer_setup setup) {
    bool by_region = query->show.keys & BY_REGION || query->show.per_entry;
    *replayer = (struct replayer){
        .query = query,
        .catalog = catalog,
        .cells = g_array_new(false, false, sizeof(struct cell)),
        .uses = g_hash_table_new(hash_number, NULL),
        .mappings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .cell_numbers = g_hash_table_new_full(cell_key_hash, cell_keys_equal, g_free, NULL),
        .from_malloc = g_array_new(false, false, sizeof(uint32_t)),
        .context_masks = {[CONTEXT_REGION] = by_region ? UINT32_MAX : 0,
                          [CONTEXT_JOB] = query->show.keys & BY_JOB ? UINT32_MAX : 0},
        .from = catalog_stamp_at(catalog, query->filter.from),
        .page_size = page_size_of(&trace->header),
        .sample_bytes = trace->header.sample_bytes,
        .infers = setup.infers,
        .watcher = setup.watcher,
        .schedule.schedule = setup.schedule,
        .regions.chosen = setup.region_entry,
    };
    replayer_grow(replayer, trace);
}

void replayer_deinit(struct replayer *replayer) {
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        blocks_deinit(&replayer->heaps[i].blocks);
        collected_free(replayer->heaps[i].collected);
        g_clear_pointer(&replayer->heaps[i].ranges, g_tree_unref);
    }
    nesting_free(replayer->nesting);
    blocks_deinit(&replayer->rounded);
    g_hash_table_unref(replayer->cell_numbers);
    g_free(replayer->recent_cells);
    g_free(replayer->plain_cells);
    g_free(replayer->displaced_cells);
    g_free(replayer->heaps);
    g_array_unref(replayer->from_malloc);
    g_free(replayer->threads);
}

void replayer_settle_types(struct replayer *replayer, GArray *settled) {
    for (guint i = 0; settled->len && i < replayer->cells->len; i++) {
        struct cell *cell = cell_at(replayer, i);
        for (guint n = 0; cell->key.type >= FIRST_STAND_IN && n < settled->len; n++) {
            if (cell->key.type != g_array_index(settled, struct settled_type, n).stand_in)
                continue;
            g_hash_table_remove(replayer->cell_numbers, &cell->key);
            cell->key.type = g_array_index(settled, struct settled_type, n).type;
            cell->is_listed = false;
        }
    }
    g_array_set_size(settled, 0);
}

static void add_live_rounding(struct replayer *replayer) {
    const struct heap_state *heap = &replayer->heaps[HEAP_MALLOC];
    struct block live;
    for (uint64_t place = 0;
         replayer->rounded.count && blocks_next(&heap->blocks, &place, &live);) {
        struct block rounded = blocks_find(&replayer->rounded, live.address);
        if (rounded.address && rounded.cell == live.cell && rounded.thread == (uint32_t)live.size)
            cell_at(replayer, live.cell)->tally.live_rounding_bytes +=
                estimate_round((double)rounded.size * (heap->sample_bytes ? live.weight : 1));
    }
}

/* Python's shutdown frees nearly everything, so a cell counts as it was before that. Another heap's
 * cell may have more at the end, since a program that embeds Python goes on. */
static void undo_teardown(const struct replayer *replayer, struct cell *cell) {
    const char *heap = CATALOG_GET(replayer->catalog->heaps, struct heap, cell->key.heap).name;
    if (cell->held_bytes > cell->tally.live_bytes || g_strcmp0(heap, TRACE_PYTHON_HEAP) == 0) {
        cell->tally.live_bytes = cell->held_bytes;
        cell->live_blocks = cell->held_blocks;
    }
}

void replayer_finish_cells(struct replayer *replayer) {
    double carry = 0;
    collected_count_unjudged(replayer);
    for (guint i = 0; i < replayer->cells->len; i++) {
        struct cell *cell = cell_at(replayer, i);
        settle_peak(replayer, cell);
        cell->tally.live_bytes -= cell->uncollected_bytes;
        if (!cell->tally.frees_unknown)
            cell->live_blocks = estimate_round(
                MAX(cell_unfreed(cell) - cell->dropped - cell->uncollected_blocks, 0));
        if (replayer->has_teardown &&
            !replayer->heaps[MIN(cell->key.heap, replayer->heap_count)].collected)
            undo_teardown(replayer, cell);
        if (cell->estimate.allocations)
            estimate_finish(&cell->estimate, &cell->tally, &carry);
    }
    add_live_rounding(replayer);
}
