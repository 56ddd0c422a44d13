#include "profile/ranges.h"
#include "profile/replayer.h"
#include "runtimes/runtimes.h"

static guint hash_use(gconstpointer use) { return trace_checksum(&use, sizeof use); }

bool query_wants_heap(const struct query *query, struct heap heap) {
    const char *const *names = (const char *const *)query->heaps;
    if (!names)
        return !(heap.flags & HEAP_ON_REQUEST);
    return g_strv_contains(names, "all") || (heap.name && g_strv_contains(names, heap.name));
}

bool query_wants_thread(const struct query *query, struct thread thread) {
    const char *const *names = (const char *const *)query->threads;
    g_autofree char *tid = g_strdup_printf("%u", thread.tid);
    return !names || g_strv_contains(names, tid) ||
           (thread.name && g_strv_contains(names, thread.name));
}

static void replayer_init(struct replayer *replayer, const struct catalog *catalog,
                          const struct query *query, uint64_t sample_bytes) {
    *replayer = (struct replayer){
        .query = query,
        .cells = g_array_new(false, false, sizeof(struct cell)),
        .uses = g_hash_table_new(hash_use, NULL),
        .mappings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .cell_numbers = g_hash_table_new_full(cell_key_hash, cell_keys_equal, g_free, NULL),
        .recent_cells = g_new0(uint32_t, catalog->nodes->len + 1),
        .heaps = g_new0(struct heap_state, catalog->heaps->len + 1),
        .threads = g_new0(struct thread_state, catalog->threads->len + 1),
        .node_count = catalog->nodes->len,
        .heap_count = catalog->heaps->len,
        .thread_count = catalog->threads->len,
        .context_masks = {[CONTEXT_REGION] =
                              query->keys & BY_REGION || query->per_entry ? UINT32_MAX : 0,
                          [CONTEXT_JOB] = query->keys & BY_JOB ? UINT32_MAX : 0},
        .from = catalog_stamp_at(catalog, query->from),
    };
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        struct heap heap = CATALOG_ENTRY(catalog->heaps, struct heap, i);
        replayer->heaps[i] = (struct heap_state){
            .flags = heap.flags,
            .sample_bytes = i == HEAP_MMAP ? 0 : sample_bytes,
            .wanted = query_wants_heap(query, heap),
            .by_size = query->keys & BY_SIZE || runtimes_keep_sizes(heap.name),
            .level = heap.flags & HEAP_ON_REQUEST ? &replayer->on_request : &replayer->usual,
            .ranges = heap.flags & HEAP_RANGES ? ranges_new() : NULL,
        };
    }
    for (uint32_t i = 0; i <= replayer->thread_count; i++)
        replayer->threads[i].wanted =
            query_wants_thread(query, CATALOG_ENTRY(catalog->threads, struct thread, i));
}

static void replayer_deinit(struct replayer *replayer) {
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        blocks_deinit(&replayer->heaps[i].blocks);
        g_clear_pointer(&replayer->heaps[i].ranges, g_tree_unref);
    }
    g_hash_table_unref(replayer->cell_numbers);
    g_free(replayer->recent_cells);
    g_free(replayer->plain_cells);
    g_free(replayer->heaps);
    g_free(replayer->threads);
}

/* The moments, other than events, at which something happens: an exec, or the window's edges. */
struct timeline {
    const GArray *images;
    guint next_image;
    uint64_t from, to, next;
    bool begun;
};

/* False once `stamp` is past the window. */
static bool pass_time(struct replayer *replayer, struct timeline *timeline, uint64_t stamp) {
    const struct image *images = (const void *)timeline->images->data;
    guint count = timeline->images->len;
    for (; timeline->next_image < count &&
           images[timeline->next_image].stamp <= MIN(stamp, timeline->to);
         timeline->next_image++)
        play_exec(replayer, images[timeline->next_image].stamp);
    if (!timeline->begun && stamp >= timeline->from) {
        timeline->begun = true;
        replayer->wanted.peak = 0;
        note_peak(replayer);
    }
    timeline->next = MIN(timeline->to, timeline->begun ? UINT64_MAX : timeline->from);
    if (timeline->next_image < count)
        timeline->next = MIN(timeline->next, images[timeline->next_image].stamp);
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

/* Whether a plain event's cell follows from its node, and nothing else has to be done for it. */
static bool has_plain_events(const struct replayer *replayer) {
    const struct query *query = replayer->query;
    const struct heap_state *heap = &replayer->heaps[MIN(HEAP_MALLOC, replayer->heap_count)];
    bool has_regions = false;
    for (uint32_t i = 0; i < replayer->regions.count; i++)
        has_regions |= replayer->regions.all[i].path != NULL;
    return heap->wanted && !heap->by_size && !heap->sample_bytes && !heap->ranges &&
           heap->flags & HEAP_FREES_KNOWN && !replayer->watcher && !query->threads &&
           !query->region && !(has_regions && replayer->regions.misses_begins) && !replayer->from &&
           !(query->keys & (BY_THREAD | BY_ALIGNMENT)) &&
           !replayer->context_masks[CONTEXT_REGION] && !replayer->context_masks[CONTEXT_JOB];
}

static struct replay_result play(struct trace *trace, const struct catalog *catalog,
                                 const struct query *query, uint64_t entry,
                                 progress_function *progress, const struct watcher *watcher) {
    enum { BATCHES_PER_PROGRESS = 4096 };
    struct replayer replayer;
    replayer_init(&replayer, catalog, query, trace->header.sample_bytes);
    replayer.watcher = watcher;
    regions_init(&replayer.regions, trace, catalog, query->region, entry);
    if (has_plain_events(&replayer))
        replayer.plain_cells = g_new0(uint32_t, replayer.node_count + 1);
    struct timeline timeline = {
        .images = catalog->images,
        .next_image = 1,
        .from = replayer.from,
        .to = query->has_to ? catalog_stamp_at(catalog, query->to) : UINT64_MAX,
    };
    struct event_reader *reader = event_reader_new(trace, entry ? replayer.regions.first_stamp : 0);
    const struct event *events[EVENT_BATCH];
    for (size_t batch = 0;
         play_batch(&replayer, &timeline, events, event_reader_next(reader, events)); batch++)
        if (progress && batch % BATCHES_PER_PROGRESS == 0)
            progress("replaying", event_reader_progress(reader));
    event_reader_free(reader);
    pass_time(&replayer, &timeline, UINT64_MAX);
    double carry = 0;
    for (guint i = 0; i < replayer.cells->len; i++) {
        struct cell *cell = cell_at(&replayer, i);
        settle_peak(&replayer, cell);
        if (cell->counts.is_estimate)
            estimate_finish(&cell->estimate, &cell->counts, &carry);
    }
    uint64_t *passed_over = g_new(uint64_t, replayer.heap_count);
    for (uint32_t i = 0; i < replayer.heap_count; i++)
        passed_over[i] = replayer.heaps[i].passed_over;
    replayer_deinit(&replayer);
    return (struct replay_result){
        replayer.cells,           replayer.uses,      passed_over,      replayer.usual.peak,
        replayer.on_request.peak, replayer.tracer_ns, replayer.regions, replayer.last_stamp,
        replayer.mappings};
}

struct replay_result replay(struct trace *trace, const struct catalog *catalog,
                            const struct query *query, progress_function *progress,
                            const struct watcher *watcher) {
    struct replay_result result = play(trace, catalog, query, query->entry, progress,
                                       query->entry == ENTRY_LAST ? NULL : watcher);
    uint64_t count = result.regions.seen;
    if (query->entry != ENTRY_LAST || !count)
        return result;
    replay_result_deinit(&result);
    return play(trace, catalog, query, count, progress, watcher);
}

void replay_result_deinit(struct replay_result *result) {
    g_free(result->passed_over);
    g_array_unref(result->cells);
    g_hash_table_unref(result->uses);
    g_hash_table_unref(result->mappings);
    regions_deinit(&result->regions);
}
