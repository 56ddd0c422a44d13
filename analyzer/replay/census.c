#include "replay/census.h"

#include "base/containers.h"
#include "replay/collected.h"
#include "replay/ranges.h"
#include "replay/replayer.h"

enum { BLOCKS_PER_SIGNPOST = 32 };

/* Until the census is settled, its blocks are grouped by heap. */
struct whole_census {
    struct census census;
    uint32_t *heap_ends;
};

struct census *census_ref(struct census *census) {
    return g_atomic_rc_box_acquire(census);
}

static void census_deinit(gpointer pointer) {
    struct whole_census *whole = pointer;
    g_free(whole->census.blocks);
    g_free(whole->census.hosts);
    g_free(whole->census.signposts);
    g_free(whole->heap_ends);
}

void census_unref(struct census *census) { g_atomic_rc_box_release_full(census, census_deinit); }

/* ---- Taking it ---- */

static struct live_block live_block_of(const struct block *block, bool is_sampled) {
    float weight = is_sampled ? block->weight : 1;
    uint64_t size = is_sampled ? estimate_round((double)block->size / weight) : block->size;
    size = MIN(size, MIN(UINT64_MAX - block->address, INT64_MAX));
    return (struct live_block){block->address, size, false, block->cell, weight};
}

static void copy_heap(struct census *census, const struct heap_state *heap) {
    struct block each;
    for (uint64_t place = 0; blocks_next(&heap->blocks, &place, &each);)
        census->blocks[census->count++] = live_block_of(&each, heap->sample_bytes);
    for (GTreeNode *node = heap->ranges ? g_tree_node_first(heap->ranges) : NULL; node;
         node = g_tree_node_next(node))
        census->blocks[census->count++] = live_block_of(
            ranges_find(heap->ranges, GPOINTER_TO_SIZE(g_tree_node_key(node))), heap->sample_bytes);
}

struct census *census_take(struct replayer *replayer, uint64_t stamp) {
    size_t count = 0;
    collected_list_young(replayer);
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        const struct heap_state *heap = &replayer->heaps[i];
        count += heap->blocks.count + (heap->ranges ? (size_t)g_tree_nnodes(heap->ranges) : 0);
    }
    struct whole_census *whole = g_atomic_rc_box_new0(struct whole_census);
    whole->census = (struct census){.stamp = stamp, .blocks = g_new(struct live_block, count + 1)};
    whole->heap_ends = g_new(uint32_t, replayer->heap_count + 1);
    for (uint32_t i = 0; i <= replayer->heap_count; i++) {
        copy_heap(&whole->census, &replayer->heaps[i]);
        whole->heap_ends[i] = whole->census.count;
    }
    return &whole->census;
}

static bool is_still_live(const struct heap_state *heap, const struct live_block *block) {
    struct block found = blocks_find(&heap->blocks, block->address);
    const struct block *now = heap->ranges ? ranges_find(heap->ranges, block->address) : &found;
    return now && now->address && now->cell == block->cell &&
           live_block_of(now, heap->sample_bytes).size == block->size;
}

/* A block of a heap that the query does not want has its node in place of a cell. */
static uint32_t stand_in_cell(struct replayer *replayer, GHashTable *numbers, uint32_t heap,
                              uint32_t node) {
    gpointer key = GSIZE_TO_POINTER((uint64_t)heap << 32 | node);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
    if (!number) {
        struct cell cell = {.key = {.node = node, .heap = heap, .excluded = FILTERED_OUT}};
        number = g_array_append_val(replayer->cells, cell)->len;
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

void census_settle(struct census *census, struct replayer *replayer, bool has_later_events) {
    const uint32_t *heap_ends = ((struct whole_census *)census)->heap_ends;
    g_autoptr(GHashTable) stand_ins = g_hash_table_new(hash_number, NULL);
    for (uint32_t i = 0, heap = 0; i < census->count; i++) {
        struct live_block *block = &census->blocks[i];
        while (i >= heap_ends[heap])
            heap++;
        block->is_freed_later = has_later_events && !is_still_live(&replayer->heaps[heap], block);
        if (!replayer->heaps[heap].wanted)
            block->cell = stand_in_cell(replayer, stand_ins, heap, block->cell);
    }
}

/* ---- Indexing it ---- */

static int compare_blocks(const void *left, const void *right) {
    const struct live_block *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->size < b->size) - (a->size > b->size);
}

uint32_t census_enclosing(const struct census *census, uint32_t block, uint64_t address) {
    /* Only a damaged trace nests blocks more deeply, and it must not make each search slow. */
    enum { MOST_HOSTS = 16 };
    for (int i = 0; block != NO_BLOCK && i < MOST_HOSTS; i++, block = census_host(census, block))
        if (live_block_contains(&census->blocks[block], address))
            return block;
    return NO_BLOCK;
}

void census_index(struct census *census) {
    qsort(census->blocks, census->count, sizeof *census->blocks, compare_blocks);
    census->signposts = g_new(uint64_t, census->count / BLOCKS_PER_SIGNPOST + 1);
    for (uint32_t i = 0; i < census->count; i++) {
        uint64_t address = census->blocks[i].address;
        if (i % BLOCKS_PER_SIGNPOST == 0)
            census->signposts[i / BLOCKS_PER_SIGNPOST] = address;
        uint32_t host = i ? census_enclosing(census, i - 1, address) : NO_BLOCK;
        if (host == NO_BLOCK)
            continue;
        if (!census->hosts)
            census->hosts =
                memset(g_new(uint32_t, census->count), 0xff, census->count * sizeof(uint32_t));
        census->hosts[i] = host;
    }
}

uint32_t census_first_from(const struct census *census, uint64_t address) {
    uint32_t low = 0, high = (census->count + BLOCKS_PER_SIGNPOST - 1) / BLOCKS_PER_SIGNPOST;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (census->signposts[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    /* Each step in the blocks may miss the cache. Neighbours are mostly alike in size, so a guess
     * from the two signposts needs fewer steps than a binary search. */
    uint32_t index = (low - 1) * BLOCKS_PER_SIGNPOST;
    if (index + BLOCKS_PER_SIGNPOST < census->count) {
        uint64_t start = census->signposts[low - 1], span = census->signposts[low] - start;
        index += (uint32_t)((double)(address - start) / (double)span * BLOCKS_PER_SIGNPOST);
    }
    while (index < census->count && census->blocks[index].address < address)
        index++;
    while (census->blocks[index - 1].address >= address)
        index--;
    return index;
}

uint32_t census_find(const struct census *census, uint64_t address) {
    uint32_t after = census_first_from(census, address + 1);
    return after ? census_enclosing(census, after - 1, address) : NO_BLOCK;
}
