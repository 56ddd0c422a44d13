#include "replay/collected.h"

struct sum {
    uint64_t bytes;
    double blocks;
};

struct collected *collected_new(unsigned flags) {
    unsigned needed = HEAP_FREES_KNOWN | HEAP_COLLECTED | HEAP_FROM_MALLOC;
    if ((flags & (needed | HEAP_RANGES)) != needed)
        return NULL;
    struct collected *collected = g_new0(struct collected, 1);
    collected->finalized = g_array_new(false, false, sizeof(struct block));
    collected->sums = g_array_new(false, true, sizeof(struct sum));
    return collected;
}

void collected_free(struct collected *collected) {
    if (!collected)
        return;
    g_free(collected->nursery);
    blocks_deinit(&collected->survivors);
    blocks_deinit(&collected->recent);
    blocks_deinit(&collected->undecided);
    g_array_unref(collected->finalized);
    g_array_unref(collected->sums);
    g_free(collected);
}

void collected_grow_nursery(struct collected *collected) {
    enum { FIRST_CAPACITY = 1024 };
    collected->capacity = MAX(2 * collected->capacity, FIRST_CAPACITY);
    collected->nursery = g_renew(struct block, collected->nursery, collected->capacity);
}

static bool has_block(const struct blocks *blocks, uint64_t address) {
    return blocks->count && blocks_find(blocks, address).address;
}

/* A block that dies at the first collection after it was made is temporary. */
static void count_death(struct replayer *replayer, const struct heap_state *heap,
                        const struct block *block, bool is_young) {
    play_release(replayer, block);
    if (is_young && heap->wanted && !heap->sample_bytes)
        cell_at(replayer, block->cell)->tally.temporary++;
}

static void put_in_table(struct replayer *replayer, struct heap_state *heap, struct block block) {
    struct block replaced = blocks_put(&heap->blocks, block);
    if (G_UNLIKELY(replaced.address))
        count_death(replayer, heap, &replaced, false);
}

static void sweep(struct replayer *replayer, struct heap_state *heap) {
    struct collected *collected = heap->collected;
    for (size_t i = 0; i < collected->count; i++) {
        struct block block = collected->nursery[i];
        if (G_UNLIKELY(i < collected->listed) &&
            !(block = blocks_take(&heap->blocks, block.address)).address)
            continue;
        if (has_block(&collected->survivors, block.address))
            put_in_table(replayer, heap, block);
        else
            count_death(replayer, heap, &block, true);
    }
    collected->count = collected->listed = collected->summed = 0;
    g_array_set_size(collected->sums, 0);
    blocks_clear(&collected->survivors);
    if (!collected->undecided.count) {
        blocks_deinit(&collected->undecided);
        collected->undecided = collected->recent;
        collected->recent = (struct blocks){0};
    }
    struct block each;
    for (uint64_t place = 0;
         collected->recent.count && blocks_next(&collected->recent, &place, &each);)
        blocks_put(&collected->undecided, each);
    blocks_clear(&collected->recent);
}

static void end_collection(struct replayer *replayer, const struct heap_state *heap) {
    GArray *finalized = heap->collected->finalized;
    for (guint i = 0; i < finalized->len; i++)
        count_death(replayer, heap, &g_array_index(finalized, struct block, i), false);
    g_array_set_size(finalized, 0);
    blocks_clear(&heap->collected->undecided);
}

/* What a watcher is shown for a death that has no event of its own in that heap. */
static struct event death_at(const struct event *event, uint32_t heap) {
    struct event death = *event;
    death.heap = heap;
    death.mark = 0;
    death.is_free = true;
    return death;
}

void collected_play_mark(struct replayer *replayer) {
    const struct event *mark = replayer->event;
    struct heap_state *heap = &replayer->heaps[MIN(mark->heap, replayer->heap_count)];
    if (!heap->collected)
        return;
    struct event death = death_at(mark, mark->heap);
    replayer->event = &death;
    if (mark->mark == MARK_SWEEP)
        sweep(replayer, heap);
    else if (mark->mark == MARK_COLLECTED)
        end_collection(replayer, heap);
    else
        heap->collected->is_finalizing = true;
    replayer->event = mark;
}

static void free_unpooled(struct replayer *replayer, const struct heap_state *heap,
                          struct block block) {
    struct collected *collected = heap->collected;
    if (!collected)
        return play_release(replayer, &block);
    bool is_young = blocks_take(&collected->undecided, block.address).address ||
                    blocks_take(&collected->recent, block.address).address;
    if (collected->is_finalizing && !is_young)
        g_array_append_val(collected->finalized, block);
    else
        count_death(replayer, heap, &block, is_young);
}

void collected_play_free(struct replayer *replayer, const struct event *event) {
    for (guint i = 0; event->heap == HEAP_MALLOC && i < replayer->from_malloc->len; i++) {
        uint32_t id = g_array_index(replayer->from_malloc, uint32_t, i);
        struct block block = blocks_take(&replayer->heaps[id].blocks, event->address);
        if (!block.address)
            continue;
        struct event death = death_at(event, id);
        replayer->event = &death;
        free_unpooled(replayer, &replayer->heaps[id], block);
        replayer->event = event;
        return;
    }
}

void collected_list_young(struct replayer *replayer) {
    const struct event *outer = replayer->event;
    for (uint32_t id = 0; id < replayer->heap_count; id++) {
        struct heap_state *heap = &replayer->heaps[id];
        struct event death = death_at(&(struct event){.stamp = replayer->last_stamp}, id);
        replayer->event = &death;
        while (heap->collected && heap->collected->listed < heap->collected->count)
            put_in_table(replayer, heap, heap->collected->nursery[heap->collected->listed++]);
    }
    replayer->event = outer;
}

static inline struct sum sum_of(const struct heap_state *heap, const struct block *block) {
    return (struct sum){block->size, heap->sample_bytes ? block->weight : 1};
}

static inline void count_unjudged(struct cell *cell, struct sum sum) {
    cell->uncollected_bytes = MIN(cell->uncollected_bytes + sum.bytes, cell->tally.live_bytes);
    cell->uncollected_blocks += sum.blocks;
}

/* A nursery may hold millions of blocks and is counted many times, so each block is read once. */
static void count_nursery(struct replayer *replayer, const struct heap_state *heap) {
    struct collected *collected = heap->collected;
    struct sum *sums = (void *)g_array_set_size(collected->sums, replayer->cells->len)->data;
    for (; collected->summed < collected->count; collected->summed++) {
        const struct block *block = &collected->nursery[collected->summed];
        struct sum more = block->address ? sum_of(heap, block) : (struct sum){0};
        sums[block->cell].bytes += more.bytes;
        sums[block->cell].blocks += more.blocks;
    }
    for (guint i = 0; i < replayer->cells->len; i++)
        if (sums[i].blocks)
            count_unjudged(cell_at(replayer, i), sums[i]);
}

void collected_count_unjudged(struct replayer *replayer) {
    for (guint i = 0; replayer->from_malloc->len && i < replayer->cells->len; i++) {
        cell_at(replayer, i)->uncollected_bytes = 0;
        cell_at(replayer, i)->uncollected_blocks = 0;
    }
    for (guint i = 0; i < replayer->from_malloc->len; i++) {
        const struct heap_state *heap =
            &replayer->heaps[g_array_index(replayer->from_malloc, uint32_t, i)];
        const struct collected *collected = heap->collected;
        if (!collected || !heap->wanted)
            continue;
        count_nursery(replayer, heap);
        struct block each;
        const struct blocks *tables[] = {&collected->recent, &collected->undecided};
        for (size_t j = 0; j < G_N_ELEMENTS(tables); j++)
            for (uint64_t place = 0; blocks_next(tables[j], &place, &each);)
                count_unjudged(cell_at(replayer, each.cell), sum_of(heap, &each));
    }
}
