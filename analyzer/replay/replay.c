#include "base/containers.h"
#include "replay/collected.h"
#include "replay/nesting.h"
#include "replay/ranges.h"
#include "replay/replayer.h"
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

static void replayer_init(struct replayer *replayer, const struct catalog *catalog,
                          const struct query *query, uint64_t sample_bytes, bool infers) {
    /* Inferred nodes beyond this room share one slot, which is only slower. */
    enum { INFERRED_NODES = 1 << 18 };
    uint32_t node_count = catalog->nodes->len + (infers ? INFERRED_NODES : 0);
    *replayer = (struct replayer){
        .query = query,
        .catalog = catalog,
        .cells = g_array_new(false, false, sizeof(struct cell)),
        .uses = g_hash_table_new(hash_number, NULL),
        .mappings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .cell_numbers = g_hash_table_new_full(cell_key_hash, cell_keys_equal, g_free, NULL),
        .recent_cells = g_new0(uint32_t, node_count + 1),
        .heaps = g_new0(struct heap_state, catalog->heaps->len + 1),
        .from_malloc = g_array_new(false, false, sizeof(uint32_t)),
        .threads = g_new0(struct thread_state, catalog->threads->len + 1),
        .node_count = node_count,
        .heap_count = catalog->heaps->len,
        .thread_count = catalog->threads->len,
        .context_masks = {[CONTEXT_REGION] = query->show.keys & BY_REGION || query->show.per_entry
                                                 ? UINT32_MAX
                                                 : 0,
                          [CONTEXT_JOB] = query->show.keys & BY_JOB ? UINT32_MAX : 0},
        .from = catalog_stamp_at(catalog, query->filter.from),
    };
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        struct heap heap = CATALOG_GET(catalog->heaps, struct heap, i);
        replayer->heaps[i] = (struct heap_state){
            .flags = heap.flags,
            .uncounted_type = uncounted_type_of(catalog, i),
            .sample_bytes = i == HEAP_MMAP ? 0 : sample_bytes,
            .wanted = filters_want_heap(&query->filter, heap),
            .by_size = query->show.keys & BY_SIZE || runtimes_keep_sizes(heap.name),
            .is_timed = query->filter.heaps || g_strcmp0(heap.name, TIMED_HEAP) == 0,
            .level = heap.flags & HEAP_ON_REQUEST ? &replayer->on_request : &replayer->usual,
            .ranges = heap.flags & HEAP_RANGES ? ranges_new() : NULL,
            .collected = collected_new(heap.flags),
        };
        if (heap.flags & HEAP_FROM_MALLOC)
            g_array_append_val(replayer->from_malloc, i);
    }
    replayer->nesting = nesting_new(replayer);
    for (uint32_t i = 0; i <= replayer->thread_count; i++)
        replayer->threads[i].wanted =
            filters_want_thread(&query->filter, CATALOG_GET(catalog->threads, struct thread, i));
}

static void replayer_deinit(struct replayer *replayer) {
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
    g_free(replayer->heaps);
    g_array_unref(replayer->from_malloc);
    g_free(replayer->threads);
}

/* The moments, other than events, at which something happens: an exec, the window's edges, the
 * census, and those of the trends. */
struct timeline {
    const GArray *images;
    guint next_image;
    uint64_t from, to, next;
    bool begun;
    struct trends trends;
    uint64_t census_stamp;
    struct census *census;
    bool has_events_after_census;
};

static bool awaits_census(const struct timeline *timeline) {
    return timeline->census_stamp != NO_CENSUS && !timeline->census;
}

static void play_execs(struct replayer *replayer, struct timeline *timeline, uint64_t stamp) {
    const struct image *images = (const void *)timeline->images->data;
    for (; timeline->next_image < timeline->images->len &&
           images[timeline->next_image].stamp <= MIN(stamp, timeline->to);
         timeline->next_image++)
        play_exec(replayer, images[timeline->next_image].stamp);
}

/* Plays those moments up to `stamp`. Returns false once `stamp` is past the
 * window. */
static bool pass_time(struct replayer *replayer, struct timeline *timeline, uint64_t stamp) {
    const struct image *images = (const void *)timeline->images->data;
    guint count = timeline->images->len;
    if (awaits_census(timeline) && stamp > timeline->census_stamp) {
        play_execs(replayer, timeline, timeline->census_stamp);
        timeline->census = census_take(replayer, timeline->census_stamp);
        timeline->has_events_after_census = stamp != UINT64_MAX;
    }
    play_execs(replayer, timeline, stamp);
    if (!timeline->begun && stamp >= timeline->from) {
        timeline->begun = true;
        for (guint i = 0; i < replayer->cells->len; i++)
            replayer->live_before_bytes += cell_at(replayer, i)->tally.live_bytes;
    }
    collected_count_unjudged(replayer);
    trends_pass(&timeline->trends, replayer->cells, stamp);
    timeline->next =
        MIN(timeline->to, timeline->begun ? trends_next(&timeline->trends) : timeline->from);
    if (timeline->next_image < count)
        timeline->next = MIN(timeline->next, images[timeline->next_image].stamp);
    if (awaits_census(timeline))
        timeline->next = MIN(timeline->next, timeline->census_stamp);
    return stamp <= timeline->to;
}

static bool play_batch(struct replayer *replayer, struct timeline *timeline,
                       const struct event *const *events, size_t count) {
    if (count == 0)
        return false;
    size_t played = 0;
    for (size_t i = 0; events[count - 1]->stamp >= timeline->next && i < count; i++) {
        if (events[i]->stamp < timeline->next)
            continue;
        play_events(replayer, events + played, i - played);
        played = i;
        if (!pass_time(replayer, timeline, events[i]->stamp))
            return false;
    }
    play_events(replayer, events + played, count - played);
    replayer->last_stamp = events[count - 1]->stamp;
    return true;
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

static void add_live_rounding(struct replayer *replayer) {
    const struct heap_state *heap = &replayer->heaps[HEAP_MALLOC];
    for (size_t i = 0; replayer->rounded.slots && heap->blocks.slots && i <= heap->blocks.mask;
         i++) {
        const struct block *live = &heap->blocks.slots[i];
        const struct block *rounded = blocks_probe(&replayer->rounded, live->address);
        if (live->address && rounded->address && rounded->cell == live->cell &&
            rounded->thread == (uint32_t)live->size)
            cell_at(replayer, live->cell)->tally.live_rounding_bytes +=
                estimate_round((double)rounded->size * (heap->sample_bytes ? live->weight : 1));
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

static void finish_cells(struct replayer *replayer) {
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

static struct replay_result play(struct trace *trace, const struct catalog *catalog,
                                 const GArray *schedule, struct workers *workers,
                                 const struct query *query, uint64_t region_entry,
                                 progress_function *progress, const struct watcher *watcher,
                                 uint64_t census_stamp) {
    enum { BATCHES_PER_PROGRESS = 4096 };
    struct replayer replayer;
    replayer_init(&replayer, catalog, query, trace->header.sample_bytes, workers);
    replayer.watcher = watcher;
    replayer.schedule.schedule = schedule;
    replayer.page_size = page_size_of(&trace->header);
    regions_init(&replayer.regions, trace, catalog, &query->filter, region_entry);
    if (has_plain_events(&replayer))
        replayer.plain_cells = g_new0(uint32_t, replayer.node_count + 1);
    struct timeline timeline = {
        .images = catalog->images,
        .next_image = 1,
        .census_stamp = census_stamp,
        .from = replayer.from,
        .to = query->filter.has_to ? catalog_stamp_at(catalog, query->filter.to) : UINT64_MAX,
    };
    trends_init(&timeline.trends, trace, catalog, timeline.from, timeline.to);
    uint64_t first_stamp = region_entry ? replayer.regions.first_stamp : 0;
    struct inference *inference =
        workers ? inference_new(workers, trace, catalog, first_stamp) : NULL;
    struct event_reader *reader = event_reader_new(trace, first_stamp);
    const struct event *events[EVENT_BATCH];
    for (size_t batch = 0;; batch++) {
        size_t count = event_reader_next(reader, events);
        if (inference)
            inference_apply(inference, events, count);
        if (!play_batch(&replayer, &timeline, events, count))
            break;
        if (progress && batch % BATCHES_PER_PROGRESS == 0)
            progress("replaying", event_reader_progress(reader));
    }
    inference_free(inference);
    event_reader_free(reader);
    pass_time(&replayer, &timeline, UINT64_MAX);
    if (awaits_census(&timeline))
        timeline.census = census_take(&replayer, CENSUS_AT_END);
    finish_cells(&replayer);
    if (timeline.census)
        census_settle(timeline.census, &replayer, timeline.has_events_after_census);
    struct heap_totals *heaps = g_new(struct heap_totals, replayer.heap_count);
    for (uint32_t i = 0; i < replayer.heap_count; i++)
        heaps[i] = replayer.heaps[i].totals;
    replayer_deinit(&replayer);
    if (timeline.census)
        census_index(timeline.census);
    return (struct replay_result){.cells = replayer.cells,
                                  .uses = replayer.uses,
                                  .heaps = heaps,
                                  .peak_bytes = replayer.wanted.peak,
                                  .live_before_bytes = replayer.live_before_bytes,
                                  .bystanders = replayer.bystanders,
                                  .usual_peak_bytes = replayer.usual.peak,
                                  .on_request_peak_bytes = replayer.on_request.peak,
                                  .tracer_ns = replayer.tracer_ns,
                                  .has_teardown = replayer.has_teardown,
                                  .regions = replayer.regions,
                                  .trends = timeline.trends,
                                  .last_stamp = replayer.last_stamp,
                                  .mappings = replayer.mappings,
                                  .census = timeline.census};
}

struct replay_result replay(struct trace *trace, const struct catalog *catalog,
                            const GArray *schedule, struct workers *workers,
                            const struct query *query, progress_function *progress,
                            const struct watcher *watcher, uint64_t census_stamp) {
    struct replay_result result =
        play(trace, catalog, schedule, workers, query, query->filter.region_entry, progress,
             query->filter.region_entry == ENTRY_LAST ? NULL : watcher, census_stamp);
    uint64_t count = result.regions.seen;
    if (query->filter.region_entry != ENTRY_LAST || !count)
        return result;
    replay_result_deinit(&result);
    return play(trace, catalog, schedule, workers, query, count, progress, watcher, census_stamp);
}

void replay_result_deinit(struct replay_result *result) {
    g_free(result->heaps);
    g_array_unref(result->cells);
    g_array_unref(result->trends.all);
    g_hash_table_unref(result->uses);
    g_hash_table_unref(result->mappings);
    regions_deinit(&result->regions);
    g_clear_pointer(&result->census, census_unref);
}
