/* What each event does to the heaps and the cells.
 *
 * Most events are plain, and most queries filter nothing. For those the same functions are compiled
 * once more, with `plain` set and so without all that is RARE. */
#include "replay/collected.h"
#include "replay/nesting.h"
#include "replay/ranges.h"
#include "replay/replayer.h"

#define RARE(condition) (!plain && G_UNLIKELY(condition))

guint cell_key_hash(gconstpointer key) { return trace_checksum(key, sizeof(struct cell_key)); }

void play_list_cell(struct replayer *replayer, uint32_t index) {
    struct cell *cell = cell_at(replayer, index);
    if (!cell->is_listed && !g_hash_table_contains(replayer->cell_numbers, &cell->key))
        g_hash_table_insert(replayer->cell_numbers, g_memdup2(&cell->key, sizeof cell->key),
                            GUINT_TO_POINTER(index + 1));
    cell->is_listed = true;
}

static uint32_t add_cell(struct replayer *replayer, const struct cell_key *key) {
    struct cell cell = {.key = *key, .tally.sizes.least = UINT64_MAX};
    return g_array_append_val(replayer->cells, cell)->len;
}

/* Finds or adds the cell for a key that is not its node's recent one, and returns 1 + its index.
 * Most nodes only ever have one cell, so the table holds only cells that another has displaced. */
static uint32_t change_cell(struct replayer *replayer, const struct cell_key *key,
                            uint32_t recent) {
    enum { CACHED = 1 << 14 };
    if (!recent)
        return add_cell(replayer, key);
    play_list_cell(replayer, recent - 1);
    if (!replayer->displaced_cells)
        replayer->displaced_cells = g_new0(uint32_t, CACHED);
    uint64_t mixed = (((uint64_t)key->node << 20 ^ key->size) << 12 ^ key->type) << 8 ^ key->thread;
    uint32_t *cached = &replayer->displaced_cells[(mixed * 0x9e3779b97f4a7c15U >> 32) % CACHED];
    if (!*cached || !cell_keys_equal(&cell_at(replayer, *cached - 1)->key, key))
        *cached = GPOINTER_TO_UINT(g_hash_table_lookup(replayer->cell_numbers, key));
    return *cached ? *cached : add_cell(replayer, key);
}

static struct alignment alignment_of(const struct event *event) {
    uint64_t address = (event->address + event->offset) | GREATEST_ALIGNMENT;
    return (struct alignment){
        MIN(event->alignment, GREATEST_ALIGNMENT), (uint16_t)__builtin_ctzll(address),
        (uint16_t)(1U << (g_bit_storage(MIN(event->size, LARGE_BUFFER)) - 1))};
}

static inline struct heap_state *heap_of(const struct replayer *replayer, uint32_t id) {
    return &replayer->heaps[MIN(id, replayer->heap_count)];
}

/* A timing macro has what it counts itself, and CPU time. It has other heaps only on request. */
static inline struct period period_of(struct replayer *replayer, const struct event *event) {
    if (G_LIKELY(!replayer->schedule.schedule) ||
        !(event->cpu_sample || heap_of(replayer, event->heap)->is_timed))
        return (struct period){0};
    return schedule_at(&replayer->schedule, event->stamp);
}

static inline enum exclusion exclusion_of(struct replayer *replayer, const struct event *event) {
    bool is_wanted = regions_include(&replayer->regions, event) &&
                     replayer->threads[MIN(event->thread, replayer->thread_count)].wanted &&
                     (!replayer->query->filter.timed.file || period_of(replayer, event).is_chosen);
    return event->stamp < replayer->from ? BEFORE_WINDOW : is_wanted ? INCLUDED : FILTERED_OUT;
}

static inline uint32_t cell_for(struct replayer *replayer, const struct event *event, bool by_size,
                                enum exclusion excluded) {
    unsigned keys = replayer->query->show.keys;
    struct cell_key key = {.size = by_size ? event->size : 0,
                           .node = event->node,
                           .heap = event->heap,
                           .type = event->type,
                           .thread = keys & BY_THREAD ? event->thread : 0,
                           .phase = event->phase,
                           .contexts = {event->contexts[0] & replayer->context_masks[0],
                                        event->contexts[1] & replayer->context_masks[1]},
                           .nest = period_of(replayer, event).nest,
                           .is_cpu_sample = event->cpu_sample != 0,
                           .excluded = (uint16_t)excluded};
    if (G_UNLIKELY(keys & BY_ALIGNMENT))
        key.alignment = alignment_of(event);
    uint32_t *recent = &replayer->recent_cells[MIN(key.node, replayer->node_count)];
    if (G_UNLIKELY(!*recent || !cell_keys_equal(&cell_at(replayer, *recent - 1)->key, &key)))
        *recent = change_cell(replayer, &key, *recent);
    return *recent - 1;
}

static inline struct thread_state *thread_of(const struct replayer *replayer, uint32_t id) {
    return &replayer->threads[MIN(id, replayer->thread_count)];
}

void play_show(const struct replayer *replayer, struct occurrence what, uint32_t cell) {
    what.event = replayer->event;
    replayer->watcher->see(
        replayer->watcher->context, &what, what.event->mark ? NULL : &cell_at(replayer, cell)->key,
        cell, regions_at(&replayer->regions, what.event->contexts[CONTEXT_REGION])->path);
}

static inline bool dates_blocks(const struct replayer *replayer, const struct heap_state *heap) {
    return replayer->watcher && replayer->watcher->date && !heap->sample_bytes && !heap->ranges;
}

static void show_block(const struct replayer *replayer, const struct block *block, uint64_t bytes,
                       bool is_free) {
    const struct heap_state *heap = heap_of(replayer, replayer->event->heap);
    double weight = heap->sample_bytes ? block->weight : 1;
    /* In a block from a checkpoint, `birth` holds a thread's id, which is below every date. */
    uint32_t birth = dates_blocks(replayer, heap) && block->birth >= FIRST_DATE ? block->birth : 0;
    play_show(replayer,
              (struct occurrence){NULL, block->address, bytes, weight, is_free, .birth = birth},
              block->cell);
}

HOT void count_free(struct replayer *replayer, const struct event *event, const struct block *block,
                    uint64_t bytes, bool last, bool plain) {
    struct heap_state *heap = heap_of(replayer, plain ? HEAP_MALLOC : event->heap);
    heap->level->live -= bytes + (last ? BLOCK_OVERHEAD : 0);
    if (!plain && !heap->wanted)
        return;
    struct cell *cell = cell_at(replayer, block->cell);
    settle_peak(replayer, cell);
    cell->tally.live_bytes -= bytes;
    if (!RARE(cell->key.excluded == BEFORE_WINDOW))
        replayer->wanted.live -= bytes;
    if (RARE(replayer->watcher))
        show_block(replayer, block, bytes, true);
    if (G_UNLIKELY(replayer->nesting))
        nesting_remove(replayer, cell->key.heap, block->address);
    if (RARE(heap->sample_bytes)) {
        cell->estimate.frees += block->weight;
        return;
    }
    cell->tally.frees += last;
    if (RARE(heap->collected))
        return;
    cell->tally.temporary += last & event->is_free & (block->thread == event->thread) &
                             (thread_of(replayer, event->thread)->last_address == block->address);
}

/* Returns the usage of the stack that mapped the block. If the query does not want the mmap heap,
 * the block has no cell, and its `cell` holds its node. */
static struct mmap_usage *mappings_of(struct replayer *replayer, const struct block *block) {
    uint32_t node =
        replayer->heaps[HEAP_MMAP].wanted ? cell_at(replayer, block->cell)->key.node : block->cell;
    struct mmap_usage *mappings = g_hash_table_lookup(replayer->mappings, GUINT_TO_POINTER(node));
    if (!mappings) {
        mappings = g_memdup2(&(struct mmap_usage){node}, sizeof *mappings);
        g_hash_table_insert(replayer->mappings, GUINT_TO_POINTER(node), mappings);
    }
    return mappings;
}

static void release(void *context, const struct block *block, uint64_t bytes, bool last) {
    struct replayer *replayer = context;
    if (replayer->event->heap == HEAP_MMAP)
        mappings_of(replayer, block)->live -= bytes;
    count_free(replayer, replayer->event, block, bytes, last, false);
}

void play_release(struct replayer *replayer, const struct block *block) {
    count_free(replayer, replayer->event, block, block->size, true, false);
}

HOT void play_free(struct replayer *replayer, const struct event *event, bool plain) {
    struct heap_state *heap = heap_of(replayer, plain ? HEAP_MALLOC : event->heap);
    if (RARE(heap->ranges)) {
        thread_of(replayer, event->thread)->freed_range =
            ranges_contain(heap->ranges, event->address);
        ranges_release(heap->ranges, event->address, event->size, replayer->page_size, release,
                       replayer);
        return;
    }
    if (RARE(event->frees_all)) {
        struct block each;
        for (uint64_t place = 0; blocks_next(&heap->blocks, &place, &each);)
            release(replayer, &each, each.size, true);
        blocks_clear(&heap->blocks);
        return;
    }
    if (RARE(event->survives))
        return collected_spare(heap->collected, event->address);
    struct block block = blocks_take(&heap->blocks, event->address);
    if (G_UNLIKELY(!block.address))
        return collected_play_free(replayer, event);
    count_free(replayer, event, &block, block.size, true, plain);
    if (G_UNLIKELY(event->resized) && (plain || (heap->wanted && !heap->sample_bytes))) {
        thread_of(replayer, event->thread)->resized_from = 1 + block.size;
        cell_at(replayer, block.cell)->tally.sizes.replaced++;
    }
}

HOT uint32_t plain_cell_for(struct replayer *replayer, const struct event *event) {
    uint32_t *number = &replayer->plain_cells[MIN(event->node, replayer->node_count)];
    if (G_UNLIKELY(!*number || event->node >= replayer->node_count))
        *number = 1 + cell_for(replayer, event, false, INCLUDED);
    return *number - 1;
}

/* The extremes soon stop changing, so branches cost less here than MIN and MAX, which store. */
HOT void count_size(struct sizes *sizes, uint64_t size, uint64_t resized_from) {
    if (G_UNLIKELY(size < sizes->least))
        sizes->least = size;
    if (G_UNLIKELY(size > sizes->greatest))
        sizes->greatest = size;
    if (G_UNLIKELY(resized_from))
        ++*(size >= resized_from ? &sizes->grown : &sizes->shrunk);
}

HOT void play_allocation(struct replayer *replayer, const struct event *event, bool plain) {
    struct heap_state *heap = heap_of(replayer, plain ? HEAP_MALLOC : event->heap);
    struct thread_state *thread = thread_of(replayer, event->thread);
    uint64_t resized_from = thread->resized_from;
    if (G_UNLIKELY(resized_from))
        thread->resized_from = 0;
    if (RARE(heap->ranges))
        ranges_release(heap->ranges, event->address, event->size, replayer->page_size, release,
                       replayer);
    if (RARE(event->moved && !thread->freed_range))
        return;
    enum exclusion excluded = !plain && (heap->wanted || replayer->regions.chosen)
                                  ? exclusion_of(replayer, event)
                                  : INCLUDED;
    if (!plain && (!replayer->regions.chosen || replayer->regions.is_open))
        heap->totals.countable += event->type != heap->uncounted_type;
    /* A region's entry has a peak of its own, so blocks from outside it are not followed at all. */
    if (RARE(excluded && replayer->regions.chosen)) {
        if (heap->wanted && regions_is_bystander(&replayer->regions, event)) {
            replayer->bystanders.allocations++;
            replayer->bystanders.bytes += event->size;
        }
        return;
    }
    /* A block that Julia resizes adds only its growth to the bytes, but is live as a whole. */
    uint64_t bytes = event->size, whole = bytes + (RARE(event->unpooled) ? event->unpooled - 1 : 0);
    struct block block = {event->address, whole, event->node, {event->thread}};
    if (RARE(dates_blocks(replayer, heap)))
        block.birth = replayer->watcher->date(replayer->watcher->context, event->stamp);
    if (RARE(heap->sample_bytes)) {
        block.weight = (float)estimate_weight(whole, heap->sample_bytes);
        block.size = estimate_round((double)whole * block.weight);
        bytes = estimate_round((double)bytes * block.weight);
    }
    if (plain || heap->wanted) {
        block.cell = plain ? plain_cell_for(replayer, event)
                           : cell_for(replayer, event, heap->by_size, excluded);
        struct tally *tally = &cell_at(replayer, block.cell)->tally;
        tally->allocations++;
        tally->bytes += bytes;
        count_size(&tally->sizes, event->size, resized_from);
        if (RARE(heap->sample_bytes)) {
            estimate_add(&cell_at(replayer, block.cell)->estimate, event->size, block.weight);
            tally->rounding_bytes += estimate_round((double)event->usable * block.weight);
            tally->padding_bytes += estimate_round((double)event->padding * block.weight);
        } else if (!plain) {
            tally->rounding_bytes += event->usable;
            tally->padding_bytes += event->padding;
        }
        if (RARE(event->usable && event->address))
            blocks_put(
                &replayer->rounded,
                (struct block){event->address, event->usable, block.cell, {(uint32_t)block.size}});
        if (!plain) {
            tally->frees_unknown = !(heap->flags & HEAP_FREES_KNOWN);
            tally->is_collected = heap->collected;
        }
        thread->last_address = event->address;
    } else if (!replayer->query->show.is_inline ||
               !(event->contexts[CONTEXT_JOB] || heap->flags & HEAP_ON_REQUEST)) {
        heap->totals.passed_over += heap->sample_bytes ? estimate_round(block.weight) : 1;
    }
    if ((!plain && !(heap->flags & HEAP_FREES_KNOWN)) || !block.address) {
        if (RARE(replayer->watcher) && heap->wanted)
            show_block(replayer, &block, block.size, false);
        return;
    }
    if (RARE(event->heap == HEAP_MMAP)) {
        struct mmap_usage *mappings = mappings_of(replayer, &block);
        mappings->has_arenas |= is_arena(replayer->catalog, event->heap, event->type);
        mappings->live += block.size;
        mappings->most = MAX(mappings->most, mappings->live);
    }
    if (RARE(heap->ranges)) {
        ranges_put(heap->ranges, block);
    } else if (RARE(heap->collected) && !event->unpooled) {
        collected_add_pooled(heap->collected, block);
    } else {
        if (RARE(heap->collected))
            blocks_put(&heap->collected->recent, block);
        /* A block that is still here was freed in a way that we did not see. */
        struct block replaced = blocks_put(&heap->blocks, block);
        if (G_UNLIKELY(replaced.address))
            count_free(replayer, event, &replaced, replaced.size, true, plain);
    }
    heap->level->live += block.size + BLOCK_OVERHEAD;
    heap->level->peak = MAX(heap->level->peak, heap->level->live);
    if (plain || heap->wanted) {
        struct cell *cell = cell_at(replayer, block.cell);
        if (G_UNLIKELY(replayer->nesting))
            nesting_add(replayer, cell->key.heap, block);
        settle_peak(replayer, cell);
        cell->tally.live_bytes += block.size;
        if (G_UNLIKELY(cell->tally.live_bytes > cell->tally.sizes.most_live))
            cell->tally.sizes.most_live = cell->tally.live_bytes;
        replayer->wanted.live += excluded == BEFORE_WINDOW ? 0 : block.size;
        note_peak(replayer);
        if (RARE(replayer->watcher))
            show_block(replayer, &block, block.size, false);
    }
}

static void hold_live_figures(struct replayer *replayer) {
    for (guint i = 0; i < replayer->cells->len; i++) {
        struct cell *cell = cell_at(replayer, i);
        cell->held_bytes = cell->tally.live_bytes;
        cell->held_blocks = estimate_round(MAX(cell_unfreed(cell) - cell->dropped, 0));
    }
}

static void play_mark(struct replayer *replayer, const struct event *event) {
    if (event->mark == MARK_TEARDOWN || (event->mark == MARK_FINALIZING && !replayer->has_teardown))
        hold_live_figures(replayer);
    replayer->has_teardown |= event->mark == MARK_TEARDOWN;
    if (event->mark >= MARK_SWEEP && event->mark <= MARK_FINALIZING)
        return collected_play_mark(replayer);
    regions_play_mark(&replayer->regions, event);
    if (replayer->watcher && (event->mark == MARK_BEGIN || event->mark == MARK_END))
        play_show(replayer, (struct occurrence){0}, 0);
}

static void play_argument(struct replayer *replayer, const struct event *event) {
    for (uint32_t i = 0; replayer->query->show.keys & BY_ALIGNMENT && i < replayer->heap_count;
         i++) {
        const struct heap_state *heap = &replayer->heaps[i];
        if (!heap->wanted)
            continue;
        struct block block = blocks_find(&heap->blocks, event->address);
        if (block.address)
            g_hash_table_add(replayer->uses,
                             GSIZE_TO_POINTER((uint64_t)block.cell << 32 | event->argument));
    }
}

static void play_sample(struct replayer *replayer, const struct event *event) {
    if (exclusion_of(replayer, event) != INCLUDED)
        return;
    replayer->tracer_ns += event->size;
    if (event->cpu_sample == 1)
        return;
    uint32_t cell = cell_for(replayer, event, false, INCLUDED);
    cell_at(replayer, cell)->tally.nanoseconds += event->cpu_sample - 1;
    if (replayer->watcher)
        play_show(replayer, (struct occurrence){0}, cell);
}

/* exec replaces the address space: its blocks are neither freed nor leaked. */
void play_exec(struct replayer *replayer, uint64_t stamp) {
    struct event exec = {.stamp = stamp};
    replayer->event = &exec;
    replayer->has_teardown = false;
    for (guint i = 0; i < replayer->cells->len; i++) {
        settle_peak(replayer, cell_at(replayer, i));
        uint64_t *live = &cell_at(replayer, i)->tally.live_bytes;
        if (replayer->watcher && *live)
            play_show(replayer,
                      (struct occurrence){.bytes = *live, .is_free = true, .is_dropped = true}, i);
        *live = cell_at(replayer, i)->held_bytes = 0;
        cell_at(replayer, i)->dropped = cell_unfreed(cell_at(replayer, i));
    }
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        blocks_deinit(&replayer->heaps[i].blocks);
        collected_free(replayer->heaps[i].collected);
        replayer->heaps[i].collected = collected_new(replayer->heaps[i].flags);
        if (!replayer->regions.chosen)
            replayer->heaps[i].totals.countable = 0;
        if (replayer->heaps[i].ranges) {
            g_tree_unref(replayer->heaps[i].ranges);
            replayer->heaps[i].ranges = ranges_new();
        }
    }
    g_clear_pointer(&replayer->nesting, nesting_free);
    nesting_grow(replayer);
    GHashTableIter each;
    g_hash_table_iter_init(&each, replayer->mappings);
    for (gpointer mappings; g_hash_table_iter_next(&each, NULL, &mappings);)
        ((struct mmap_usage *)mappings)->live = 0;
    replayer->wanted.live = replayer->usual.live = replayer->on_request.live = 0;
    replayer->event = NULL;
}

/* Prefetches what a batch of events will touch, so that the cache misses overlap. Small tables are
 * in the cache anyway. This must be inlined, or gcc finds that it has no effect and drops the
 * call. */
HOT void prefetch(const struct replayer *replayer, const struct event *const *events,
                  size_t count) {
    enum { FEW = 4096 };
    const struct blocks *blocks = &replayer->heaps[HEAP_MALLOC].blocks;
    const uint32_t *cells = replayer->plain_cells ? replayer->plain_cells : replayer->recent_cells;
    bool many_cells = replayer->cells->len > FEW;
    for (size_t i = 0; many_cells && i < count; i++)
        __builtin_prefetch(&cells[MIN(events[i]->node, replayer->node_count)]);
    for (size_t i = 0; blocks->count > FEW && i < count; i++)
        blocks_prefetch(blocks, events[i]->address);
    for (size_t i = 0; many_cells && i < count; i++) {
        uint32_t number = cells[MIN(events[i]->node, replayer->node_count)];
        const struct cell *cell = cell_at(replayer, number - (number > 0));
        __builtin_prefetch(&cell->peak_number);
        __builtin_prefetch(&cell->tally.live_bytes);
    }
}

__attribute__((noinline)) static void play_any(struct replayer *replayer,
                                               const struct event *event) {
    replayer->event = event;
    if (event->is_free)
        play_free(replayer, event, false);
    else if (G_UNLIKELY(event->cpu_sample))
        play_sample(replayer, event);
    else if (G_UNLIKELY(event->mark))
        play_mark(replayer, event);
    else if (G_UNLIKELY(event->argument))
        play_argument(replayer, event);
    else
        play_allocation(replayer, event, false);
}

void play_events(struct replayer *replayer, const struct event *const *events, size_t count) {
    prefetch(replayer, events, count);
    bool has_plain = replayer->plain_cells;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        if (G_UNLIKELY(!has_plain || !event->is_plain))
            play_any(replayer, event);
        else if (event->is_free)
            play_free(replayer, event, true);
        else
            play_allocation(replayer, event, true);
    }
}
