#include "base/bytes.h"
#include "base/intern.h"
#include "replay/checkpoint.h"
#include "replay/checkpoint_format.h"
#include "replay/collected.h"
#include "replay/nesting.h"
#include "replay/playback.h"
#include "replay/ranges.h"

/* Threads that have ended keep cells of their own until this many later ones have ended too. */
enum { MOST_ENDED_THREADS = 32 };

struct saver {
    struct playback *playback;
    struct replayer *replayer;
    GByteArray *bytes, *fields;
    GHashTable *owners; /* the threads that last wrote to a stream, and so may write again */
    uint32_t *cell_of;  /* by the replayer's cell: its number in the checkpoint */
};

static void put_all(struct saver *saver, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        bytes_put_varint(saver->fields, numbers[i]);
}

#define PUT(saver, ...)                                                                            \
    put_all(saver, (const uint64_t[]){__VA_ARGS__},                                                \
            sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void end_record(struct saver *saver, enum saved_kind kind) {
    bytes_put_varint(saver->bytes, kind);
    bytes_put_block(saver->bytes, saver->fields->data, saver->fields->len);
    g_byte_array_set_size(saver->fields, 0);
}

static uint64_t zigzag(uint64_t change) { return change << 1 ^ -(change >> 63); }

static uint64_t bits_of(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

uint32_t cells_merge(GArray *cells, GHashTable *numbers, const struct cell *cell) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &cell->key));
    if (!number) {
        number = g_array_append_vals(cells, cell, 1)->len;
        g_hash_table_insert(numbers, g_memdup2(&cell->key, sizeof cell->key),
                            GUINT_TO_POINTER(number));
        return number - 1;
    }
    struct cell *sum = &g_array_index(cells, struct cell, number - 1);
#define ADD(member) sum->member += cell->member;
    SAVED_CELL_SUMS(ADD)
    SAVED_CELL_REALS(ADD)
#undef ADD
    struct sizes *sizes = &sum->tally.sizes;
    sizes->least = MIN(sizes->least, cell->tally.sizes.least);
    sizes->greatest = MAX(sizes->greatest, cell->tally.sizes.greatest);
    /* The parts had their most at different times, so the whole's is only known to be this much. */
    sizes->most_live = MAX(MAX(sizes->most_live, cell->tally.sizes.most_live),
                           MAX(sum->tally.live_bytes, sum->tally.peak_bytes));
    return number - 1;
}

static int compare_descending(gconstpointer left, gconstpointer right) {
    return (left < right) - (left > right);
}

static bool is_owner(const struct saver *saver, uint32_t thread) {
    return g_hash_table_contains(saver->owners, GUINT_TO_POINTER(thread));
}

static void choose_threads(struct saver *saver) {
    struct playback *playback = saver->playback;
    GHashTableIter each;
    g_hash_table_iter_init(&each, playback->bookmark.places);
    for (gpointer place; g_hash_table_iter_next(&each, NULL, &place);)
        g_hash_table_add(saver->owners, GUINT_TO_POINTER(((struct stream_place *)place)->thread));
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < saver->replayer->cells->len; i++) {
        uint32_t thread = cell_at(saver->replayer, i)->key.thread;
        if (thread && !is_owner(saver, thread))
            g_hash_table_add(ended, GUINT_TO_POINTER(thread));
    }
    g_autoptr(GList) latest = g_list_sort(g_hash_table_get_keys(ended), compare_descending);
    uint32_t merged = GPOINTER_TO_UINT(g_list_nth_data(latest, MOST_ENDED_THREADS));
    playback->merged_below = MAX(playback->merged_below, merged + (merged > 0));
}

static void save_run(struct saver *saver) {
    const struct replayer *replayer = saver->replayer;
    const struct bookmark *bookmark = &saver->playback->bookmark;
    PUT(saver, CHECKPOINT_VERSION, bookmark->last.stamp, bookmark->last.stream, bookmark->events,
        bookmark->surprises, bookmark->stand_ins, saver->playback->timeline.next_image,
        saver->playback->merged_below, replayer->tracer_ns, replayer->has_teardown,
        replayer->wanted.live, replayer->wanted.peak, replayer->usual.live, replayer->usual.peak,
        replayer->on_request.live, replayer->on_request.peak);
    end_record(saver, SAVED_RUN);
    GHashTableIter each;
    g_hash_table_iter_init(&each, bookmark->places);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct stream_place *place = value;
        PUT(saver, place->stream, place->sequence, place->events, place->fingerprint, place->thread,
            place->awaiting, place->stand_in, place->types);
        end_record(saver, SAVED_STREAM);
    }
    g_hash_table_iter_init(&each, saver->owners);
    for (gpointer id; g_hash_table_iter_next(&each, &id, NULL);) {
        const struct thread_state *thread =
            &replayer->threads[MIN(GPOINTER_TO_UINT(id), replayer->thread_count)];
        PUT(saver, GPOINTER_TO_UINT(id), thread->last_address, thread->resized_from,
            thread->freed_range);
        end_record(saver, SAVED_THREAD);
    }
}

static void save_totals(struct saver *saver) {
    const struct replayer *replayer = saver->replayer;
    for (uint32_t i = 0; i < replayer->regions.count; i++) {
        const struct region_state *region = &replayer->regions.all[i];
        if (!region->entry_count)
            continue;
        PUT(saver, i, region->entry_count, region->open);
        end_record(saver, SAVED_REGION);
    }
    for (uint32_t i = 0; i < replayer->heap_count; i++) {
        const struct heap_state *heap = &replayer->heaps[i];
        PUT(saver, i, heap->flags, heap->totals.passed_over, heap->totals.countable);
        end_record(saver, SAVED_HEAP);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, replayer->mappings);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct mmap_usage *usage = value;
        PUT(saver, usage->node, usage->live, usage->most, usage->has_arenas);
        end_record(saver, SAVED_MAPPING);
    }
}

static void save_cell(struct saver *saver, const struct cell *cell) {
    const struct cell_key *key = &cell->key;
    const struct sizes *sizes = &cell->tally.sizes;
    PUT(saver, key->node, key->heap, key->type, key->thread, key->contexts[CONTEXT_REGION],
        key->contexts[CONTEXT_JOB], key->size, key->phase,
        (key->is_cpu_sample ? SAVED_CPU_SAMPLE : 0) |
            (cell->tally.frees_unknown ? SAVED_FREES_UNKNOWN : 0) |
            (cell->tally.is_collected ? SAVED_COLLECTED : 0));
#define SUM(member) cell->member,
#define REAL(member) bits_of(cell->member),
    PUT(saver, SAVED_CELL_SUMS(SUM) SAVED_CELL_REALS(REAL) sizes->least, sizes->greatest,
        sizes->most_live);
#undef SUM
#undef REAL
    end_record(saver, SAVED_CELL);
}

static void save_cells(struct saver *saver) {
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(cell_key_hash, cell_keys_equal, g_free, NULL);
    for (guint i = 0; i < saver->replayer->cells->len; i++) {
        struct cell cell = *cell_at(saver->replayer, i);
        settle_peak(saver->replayer, &cell);
        if (cell.key.thread < saver->playback->merged_below && !is_owner(saver, cell.key.thread))
            cell.key.thread = 0;
        saver->cell_of[i] = cells_merge(cells, numbers, &cell);
    }
    for (guint i = 0; i < cells->len; i++)
        save_cell(saver, &g_array_index(cells, struct cell, i));
}

static void put_block(struct saver *saver, uint32_t heap, enum saved_list list,
                      const struct block *block, uint64_t *last_address) {
    const struct heap_state *state = &saver->replayer->heaps[heap];
    bool has_cell = state->wanted && list != SAVED_SURVIVORS;
    /* A block's thread matters only while that thread may free it. */
    bool keeps_word =
        state->sample_bytes || list == SAVED_ROUNDED || is_owner(saver, block->thread);
    PUT(saver, zigzag(block->address - *last_address), block->size,
        has_cell ? saver->cell_of[block->cell] : block->cell, keeps_word ? block->thread : 0);
    *last_address = block->address;
}

static void save_list(struct saver *saver, uint32_t heap, enum saved_list list,
                      const struct block *blocks, size_t count) {
    uint64_t address = 0;
    PUT(saver, heap, list);
    for (size_t i = 0; i < count; i++)
        put_block(saver, heap, list, &blocks[i], &address);
    end_record(saver, SAVED_BLOCKS);
}

static int compare_blocks(gconstpointer left, gconstpointer right) {
    const struct block *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* The table of roundings never forgets an address, so only those of live blocks are saved. */
static bool rounds_live_block(const struct replayer *replayer, const struct block *rounded) {
    struct block live = blocks_find(&replayer->heaps[HEAP_MALLOC].blocks, rounded->address);
    return live.address && live.cell == rounded->cell;
}

static void save_table(struct saver *saver, uint32_t heap, enum saved_list list,
                       const struct blocks *table) {
    if (!table->count)
        return;
    g_autoptr(GArray) blocks =
        g_array_sized_new(false, false, sizeof(struct block), (guint)table->count);
    struct block each;
    for (uint64_t place = 0; blocks_next(table, &place, &each);)
        if (list != SAVED_ROUNDED || rounds_live_block(saver->replayer, &each))
            g_array_append_val(blocks, each);
    g_array_sort(blocks, compare_blocks);
    save_list(saver, heap, list, (const void *)blocks->data, blocks->len);
}

static void save_ranges(struct saver *saver, uint32_t heap, GTree *tree) {
    g_autoptr(GArray) ranges = ranges_list(tree);
    uint64_t address = 0;
    PUT(saver, heap, SAVED_RANGES);
    for (guint i = 0; i < ranges->len; i++) {
        const struct listed_range *range = &g_array_index(ranges, struct listed_range, i);
        put_block(saver, heap, SAVED_RANGES, &range->block, &address);
        PUT(saver, address - range->first);
    }
    end_record(saver, SAVED_BLOCKS);
}

static void save_heap(struct saver *saver, uint32_t id) {
    const struct heap_state *heap = &saver->replayer->heaps[id];
    const struct collected *collected = heap->collected;
    save_table(saver, id, SAVED_LIVE, &heap->blocks);
    if (heap->ranges)
        save_ranges(saver, id, heap->ranges);
    if (id == HEAP_MALLOC)
        save_table(saver, id, SAVED_ROUNDED, &saver->replayer->rounded);
    if (!collected)
        return;
    save_list(saver, id, SAVED_NURSERY, collected->nursery, collected->count);
    save_table(saver, id, SAVED_SURVIVORS, &collected->survivors);
    save_table(saver, id, SAVED_RECENT, &collected->recent);
    save_table(saver, id, SAVED_UNDECIDED, &collected->undecided);
    if (collected->is_finalizing)
        save_list(saver, id, SAVED_FINALIZED, (const void *)collected->finalized->data,
                  collected->finalized->len);
}

static void save_loans(struct saver *saver) {
    g_autoptr(GArray) loans = nesting_list(saver->replayer);
    for (guint i = 0; i < loans->len; i++) {
        const struct loan *loan = &g_array_index(loans, struct loan, i);
        PUT(saver, loan->host_heap, loan->host.address, loan->host.size,
            saver->cell_of[loan->host.cell], loan->most_lent, loan->guest_heap, loan->guest_address,
            loan->guest_bytes);
        end_record(saver, SAVED_LOAN);
    }
}

static void save_chronicle(struct saver *saver, const struct chronicle *chronicle) {
    PUT(saver, chronicle->shift, chronicle_peak_step(chronicle, saver->replayer));
    end_record(saver, SAVED_CHRONICLE);
    for (guint step = 0; step < chronicle->steps->len; step++) {
        g_autoptr(GArray) changes = g_array_copy(chronicle->steps->pdata[step]);
        struct cell_change *all = (struct cell_change *)changes->data;
        for (guint i = 0; i < changes->len; i++)
            all[i].cell = saver->cell_of[all[i].cell];
        changes_join(changes);
        for (guint i = 0; i < changes->len; i++)
            PUT(saver, all[i].cell - (i ? all[i - 1].cell : 0), zigzag(all[i].live_bytes),
                zigzag(all[i].uncollected_bytes), zigzag(all[i].allocations), zigzag(all[i].bytes));
        end_record(saver, SAVED_STEP);
    }
}

GBytes *checkpoint_save(struct playback *playback) {
    g_autoptr(GByteArray) fields = g_byte_array_new();
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *cell_of = g_new(uint32_t, playback->replayer.cells->len + 1);
    struct saver saver = {playback, &playback->replayer, g_byte_array_new(), fields, owners,
                          cell_of};
    choose_threads(&saver);
    save_run(&saver);
    save_totals(&saver);
    save_cells(&saver);
    for (uint32_t i = 0; i < playback->replayer.heap_count; i++)
        save_heap(&saver, i);
    save_loans(&saver);
    save_chronicle(&saver, playback->timeline.chronicle);
    end_record(&saver, SAVED_END);
    return g_byte_array_free_to_bytes(saver.bytes);
}

GBytes *replay_fold(struct trace *trace, const struct catalog *catalog, uint64_t *stamp,
                    GError **error) {
    static const struct query query = {.show.keys = BY_THREAD | BY_REGION | BY_JOB};
    struct playback playback;
    playback_init(&playback, trace, catalog, &query, (struct replayer_setup){0}, true);
    if (!checkpoint_restore(&playback, trace) && trace->checkpoint_segments->len)
        playback.folded.refusal = intern_printf("the checkpoint in %s is damaged.", trace->path);
    GBytes *bytes = NULL;
    if (playback.folded.refusal) {
        g_set_error_literal(error, ALLOCTRACE_ERROR, 0, playback.folded.refusal);
    } else {
        if (trace->running)
            *stamp = MIN(*stamp, playback_frontier(trace, catalog).resizing - 1);
        playback_read(&playback, event_reader_resume(trace, &playback.bookmark, *stamp), NULL,
                      NULL);
        bytes = checkpoint_save(&playback);
    }
    playback_deinit(&playback);
    return bytes;
}
