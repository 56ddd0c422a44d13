#include "profile/replay.h"

#include "intern.h"
#include "profile/blocks.h"
#include "profile/ranges.h"
#include "runtimes/runtimes.h"
#include "trace/events.h"

enum { BATCH = 128 };

struct level {
    uint64_t live, peak;
};

struct heap_state {
    unsigned flags;
    bool wanted, by_size;
    uint64_t passed_over, sample_bytes;
    struct level *level; /* the other measure that it counts towards, wanted or not */
    struct blocks blocks;
    GTree *ranges;
};

struct thread_state {
    uint64_t last_address; /* of its last allocation in a wanted heap, until that is freed */
    bool wanted, freed_range;
};

struct replayer {
    const struct query *query;
    GArray *cells;
    GHashTable *uses;
    GHashTable *cell_numbers; /* struct cell_key to 1 + its index */
    uint32_t *recent_cells;   /* by node: 1 + the index of the cell that it was last seen in */
    struct heap_state *heaps;
    struct thread_state *threads;
    struct regions regions;
    uint32_t context_masks[CONTEXT_KINDS];
    uint32_t node_count, heap_count, thread_count; /* each array has one more, for unknown ids */
    uint64_t from, tracer_ns;
    struct level wanted, usual, on_request;
    uint64_t peak_number, last_stamp;
    const struct event *event;
    const struct watcher *watcher;
};

guint cell_key_hash(gconstpointer key) { return trace_checksum(key, sizeof(struct cell_key)); }

static guint hash_use(gconstpointer use) { return trace_checksum(&use, sizeof use); }

static inline struct cell *cell_at(const struct replayer *replayer, uint32_t index) {
    return &g_array_index(replayer->cells, struct cell, index);
}

/* Most nodes only ever have one cell, so the table holds just those that were displaced. */
static uint32_t change_cell(struct replayer *replayer, const struct cell_key *key,
                            uint32_t recent) {
    if (recent &&
        !g_hash_table_contains(replayer->cell_numbers, &cell_at(replayer, recent - 1)->key))
        g_hash_table_insert(replayer->cell_numbers,
                            g_memdup2(&cell_at(replayer, recent - 1)->key, sizeof *key),
                            GUINT_TO_POINTER(recent));
    uint32_t number =
        recent ? GPOINTER_TO_UINT(g_hash_table_lookup(replayer->cell_numbers, key)) : 0;
    return number ? number
                  : g_array_append_vals(replayer->cells, &(struct cell){.key = *key}, 1)->len;
}

static struct alignment alignment_of(const struct event *event) {
    uint64_t address = (event->address + event->offset) | GREATEST_ALIGNMENT;
    return (struct alignment){
        (uint32_t)MIN(event->alignment, 1U << 31), (uint16_t)__builtin_ctzll(address),
        (uint16_t)(1U << (g_bit_storage(MIN(event->size, LARGE_BUFFER)) - 1))};
}

static inline bool is_excluded(struct replayer *replayer, const struct event *event) {
    return !regions_include(&replayer->regions, event) ||
           !replayer->threads[MIN(event->thread, replayer->thread_count)].wanted ||
           event->stamp < replayer->from;
}

static inline uint32_t cell_for(struct replayer *replayer, const struct event *event, bool by_size,
                                bool excluded) {
    unsigned keys = replayer->query->keys;
    struct cell_key key = {.size = by_size ? event->size : 0,
                           .node = event->node,
                           .heap = event->heap,
                           .type = event->type,
                           .thread = keys & BY_THREAD ? event->thread : 0,
                           .phase = event->phase,
                           .contexts = {event->contexts[0] & replayer->context_masks[0],
                                        event->contexts[1] & replayer->context_masks[1]},
                           .is_sample = event->sample != 0,
                           .excluded = excluded};
    if (G_UNLIKELY(keys & BY_ALIGNMENT))
        key.alignment = alignment_of(event);
    uint32_t *recent = &replayer->recent_cells[MIN(key.node, replayer->node_count)];
    if (G_UNLIKELY(!*recent || !cell_keys_equal(&cell_at(replayer, *recent - 1)->key, &key)))
        *recent = change_cell(replayer, &key, *recent);
    return *recent - 1;
}

/* A cell's share of the peak is taken lazily: before its first change after a new peak. */
static inline void settle_peak(const struct replayer *replayer, struct cell *cell) {
    if (cell->peak_number != replayer->peak_number) {
        cell->peak_number = replayer->peak_number;
        cell->counts.peak_bytes = cell->counts.leaked_bytes;
    }
}

static inline struct heap_state *heap_of(const struct replayer *replayer, uint32_t id) {
    return &replayer->heaps[MIN(id, replayer->heap_count)];
}

static inline struct thread_state *thread_of(const struct replayer *replayer, uint32_t id) {
    return &replayer->threads[MIN(id, replayer->thread_count)];
}

static void show(const struct replayer *replayer, struct occurrence what, uint32_t cell) {
    what.event = replayer->event;
    replayer->watcher->see(
        replayer->watcher->context, &what, what.event->mark ? NULL : &cell_at(replayer, cell)->key,
        cell, regions_at(&replayer->regions, what.event->contexts[CONTEXT_REGION])->path);
}

static void show_block(const struct replayer *replayer, const struct block *block, uint64_t bytes,
                       bool is_free) {
    double weight = heap_of(replayer, replayer->event->heap)->sample_bytes ? block->weight : 1;
    show(replayer, (struct occurrence){NULL, block->address, bytes, weight, is_free}, block->cell);
}

static inline void release(void *context, const struct block *block, uint64_t bytes, bool last) {
    struct replayer *replayer = context;
    const struct event *event = replayer->event;
    struct heap_state *heap = heap_of(replayer, event->heap);
    heap->level->live -= bytes;
    if (!heap->wanted)
        return;
    struct cell *cell = cell_at(replayer, block->cell);
    settle_peak(replayer, cell);
    cell->counts.leaked_bytes -= bytes;
    replayer->wanted.live -= bytes;
    if (G_UNLIKELY(replayer->watcher))
        show_block(replayer, block, bytes, true);
    if (G_UNLIKELY(heap->sample_bytes)) {
        cell->estimate.frees += block->weight;
        return;
    }
    cell->counts.frees += last;
    cell->counts.temporary += last & event->is_free & (block->thread == event->thread) &
                              (thread_of(replayer, event->thread)->last_address == block->address);
}

static inline void play_free(struct replayer *replayer, const struct event *event) {
    struct heap_state *heap = heap_of(replayer, event->heap);
    if (G_UNLIKELY(heap->ranges)) {
        thread_of(replayer, event->thread)->freed_range =
            ranges_contain(heap->ranges, event->address);
        ranges_release(heap->ranges, event->address, event->size, release, replayer);
        return;
    }
    if (G_UNLIKELY(event->frees_all)) {
        for (size_t i = 0; heap->blocks.slots && i <= heap->blocks.mask; i++)
            if (heap->blocks.slots[i].address)
                release(replayer, &heap->blocks.slots[i], heap->blocks.slots[i].size, true);
        blocks_clear(&heap->blocks);
        return;
    }
    struct block block = blocks_take(&heap->blocks, event->address);
    if (block.address)
        release(replayer, &block, block.size, true);
}

static inline void note_peak(struct replayer *replayer) {
    if (replayer->wanted.live > replayer->wanted.peak) {
        replayer->wanted.peak = replayer->wanted.live;
        replayer->peak_number++;
    }
}

static inline void play_allocation(struct replayer *replayer, const struct event *event) {
    struct heap_state *heap = heap_of(replayer, event->heap);
    struct thread_state *thread = thread_of(replayer, event->thread);
    if (G_UNLIKELY(heap->ranges))
        ranges_release(heap->ranges, event->address, event->size, release, replayer);
    if (G_UNLIKELY(event->moved && !thread->freed_range))
        return;
    /* One entry has a peak of its own. */
    bool excluded = (heap->wanted || replayer->regions.chosen) && is_excluded(replayer, event);
    if (G_UNLIKELY(excluded && replayer->regions.chosen))
        return;
    struct block block = {event->address, event->size, 0, {event->thread}};
    if (G_UNLIKELY(heap->sample_bytes)) {
        block.weight = (float)estimate_weight(event->size, heap->sample_bytes);
        block.size = estimate_round((double)event->size * block.weight);
    }
    if (heap->wanted) {
        block.cell = cell_for(replayer, event, heap->by_size, excluded);
        struct counts *counts = &cell_at(replayer, block.cell)->counts;
        counts->allocations++;
        counts->bytes += block.size;
        if (G_UNLIKELY(heap->sample_bytes)) {
            estimate_add(&cell_at(replayer, block.cell)->estimate, counts, event->size,
                         block.weight);
            counts->rounding_bytes += estimate_round((double)event->usable * block.weight);
            counts->padding_bytes += estimate_round((double)event->padding * block.weight);
        } else {
            counts->rounding_bytes += event->usable;
            counts->padding_bytes += event->padding;
        }
        counts->frees_unknown = !(heap->flags & HEAP_FREES_KNOWN);
        thread->last_address = event->address;
    } else if (!replayer->query->is_inline ||
               !(event->contexts[CONTEXT_JOB] || heap->flags & HEAP_ON_REQUEST)) {
        heap->passed_over += heap->sample_bytes ? estimate_round(block.weight) : 1;
    }
    if (!(heap->flags & HEAP_FREES_KNOWN) || !block.address) {
        if (G_UNLIKELY(replayer->watcher) && heap->wanted)
            show_block(replayer, &block, block.size, false);
        return;
    }
    if (G_UNLIKELY(heap->ranges)) {
        ranges_put(heap->ranges, block);
    } else {
        /* A block that is still here was freed in a way that we did not see. */
        struct block replaced = blocks_put(&heap->blocks, block);
        if (G_UNLIKELY(replaced.address))
            release(replayer, &replaced, replaced.size, true);
    }
    heap->level->live += block.size;
    heap->level->peak = MAX(heap->level->peak, heap->level->live);
    if (heap->wanted) {
        struct cell *cell = cell_at(replayer, block.cell);
        settle_peak(replayer, cell);
        cell->counts.leaked_bytes += block.size;
        replayer->wanted.live += block.size;
        note_peak(replayer);
        if (G_UNLIKELY(replayer->watcher))
            show_block(replayer, &block, block.size, false);
    }
}

static void play_mark(struct replayer *replayer, const struct event *event) {
    regions_play_mark(&replayer->regions, event);
    if (replayer->watcher)
        show(replayer, (struct occurrence){0}, 0);
}

static void play_argument(struct replayer *replayer, const struct event *event) {
    for (uint32_t i = 0; replayer->query->keys & BY_ALIGNMENT && i < replayer->heap_count; i++) {
        const struct heap_state *heap = &replayer->heaps[i];
        const struct block *block =
            heap->wanted && heap->blocks.slots ? blocks_probe(&heap->blocks, event->address) : NULL;
        if (block && block->address)
            g_hash_table_add(replayer->uses,
                             GSIZE_TO_POINTER((uint64_t)block->cell << 32 | event->argument));
    }
}

static void play_sample(struct replayer *replayer, const struct event *event) {
    if (is_excluded(replayer, event))
        return;
    replayer->tracer_ns += event->size;
    if (event->sample == 1)
        return;
    uint32_t cell = cell_for(replayer, event, false, false);
    cell_at(replayer, cell)->counts.nanoseconds += event->sample - 1;
    if (replayer->watcher)
        show(replayer, (struct occurrence){0}, cell);
}

/* exec replaces the address space: its blocks are neither freed nor leaked. */
static void drop_all_blocks(struct replayer *replayer, uint64_t stamp) {
    struct event exec = {.stamp = stamp};
    replayer->event = &exec;
    for (guint i = 0; i < replayer->cells->len; i++) {
        settle_peak(replayer, cell_at(replayer, i));
        uint64_t *live = &cell_at(replayer, i)->counts.leaked_bytes;
        if (replayer->watcher && *live)
            show(replayer, (struct occurrence){.bytes = *live, .is_free = true, .is_dropped = true},
                 i);
        *live = 0;
    }
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        blocks_deinit(&replayer->heaps[i].blocks);
        if (replayer->heaps[i].ranges)
            g_tree_remove_all(replayer->heaps[i].ranges);
    }
    replayer->wanted.live = replayer->usual.live = replayer->on_request.live = 0;
    replayer->event = NULL;
}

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
        drop_all_blocks(replayer, images[timeline->next_image].stamp);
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
                       const struct event *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        blocks_prefetch(&replayer->heaps[HEAP_MALLOC].blocks, events[i].address);
        __builtin_prefetch(&replayer->recent_cells[MIN(events[i].node, replayer->node_count)]);
    }
    for (const struct event *event = events; event < events + count; event++) {
        if (G_UNLIKELY(event->stamp >= timeline->next) &&
            !pass_time(replayer, timeline, event->stamp))
            return false;
        replayer->event = event;
        if (event->is_free)
            play_free(replayer, event);
        else if (G_UNLIKELY(event->sample))
            play_sample(replayer, event);
        else if (G_UNLIKELY(event->mark))
            play_mark(replayer, event);
        else if (G_UNLIKELY(event->argument))
            play_argument(replayer, event);
        else
            play_allocation(replayer, event);
    }
    replayer->last_stamp = count ? events[count - 1].stamp : replayer->last_stamp;
    return count > 0;
}

static struct replay_result play(struct trace *trace, const struct catalog *catalog,
                                 const struct query *query, uint64_t entry,
                                 progress_function *progress, const struct watcher *watcher) {
    enum { BATCHES_PER_PROGRESS = 4096 };
    struct replayer replayer;
    replayer_init(&replayer, catalog, query, trace->header.sample_bytes);
    replayer.watcher = watcher;
    regions_init(&replayer.regions, trace, catalog, query->region, entry);
    struct timeline timeline = {
        .images = catalog->images,
        .next_image = 1,
        .from = replayer.from,
        .to = query->has_to ? catalog_stamp_at(catalog, query->to) : UINT64_MAX,
    };
    struct event_reader *reader = event_reader_new(trace, entry ? replayer.regions.first_stamp : 0);
    struct event events[BATCH];
    for (size_t batch = 0;
         play_batch(&replayer, &timeline, events, event_reader_next(reader, events, BATCH));
         batch++)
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
        replayer.on_request.peak, replayer.tracer_ns, replayer.regions, replayer.last_stamp};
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
    regions_deinit(&result->regions);
}
