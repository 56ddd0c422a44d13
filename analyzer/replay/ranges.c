#include "replay/ranges.h"

#include "base/containers.h"

struct piece {
    struct block block;
    unsigned *siblings; /* how many pieces of the allocation are left; shared by them */
};

static void piece_free(gpointer pointer) {
    struct piece *piece = pointer;
    if (--*piece->siblings == 0)
        g_free(piece->siblings);
    g_free(piece);
}

GTree *ranges_new(void) { return g_tree_new_full(compare_numbers, NULL, NULL, piece_free); }

static void put_piece(GTree *ranges, struct piece piece, uint64_t start, uint64_t end) {
    if (start >= end)
        return;
    piece.block.address = start;
    piece.block.size = end - start;
    ++*piece.siblings;
    g_tree_insert(ranges, GSIZE_TO_POINTER(start), g_memdup2(&piece, sizeof piece));
}

static uint64_t end_of(uint64_t address, uint64_t size) {
    return address + MIN(size, UINT64_MAX - address);
}

void ranges_put(GTree *ranges, struct block block) {
    uint64_t end = end_of(block.address, block.size);
    if (block.address < end)
        put_piece(ranges, (struct piece){block, g_new0(unsigned, 1)}, block.address, end);
}

/* The last piece that starts at or before `address`. */
static struct piece *piece_before(GTree *ranges, uint64_t address) {
    GTreeNode *after = g_tree_upper_bound(ranges, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(ranges);
    return node ? g_tree_node_value(node) : NULL;
}

const struct block *ranges_find(GTree *ranges, uint64_t address) {
    const struct piece *piece = piece_before(ranges, address);
    return piece && address - piece->block.address < piece->block.size ? &piece->block : NULL;
}

void ranges_release(GTree *ranges, uint64_t address, uint64_t size, uint64_t page_size,
                    range_freed *freed, void *context) {
    uint64_t end = end_of(address, (size + page_size - 1) & -page_size);
    for (struct piece *piece; address < end && (piece = piece_before(ranges, end - 1));) {
        uint64_t first = piece->block.address, last = first + piece->block.size;
        if (last <= address)
            break;
        g_tree_steal(ranges, GSIZE_TO_POINTER(first));
        put_piece(ranges, *piece, first, address);
        put_piece(ranges, *piece, end, last);
        freed(context, &piece->block, MIN(last, end) - MAX(first, address), *piece->siblings == 1);
        piece_free(piece);
    }
}

GArray *ranges_list(GTree *ranges) {
    GArray *list = g_array_new(false, false, sizeof(struct listed_range));
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    for (GTreeNode *node = g_tree_node_first(ranges); node; node = g_tree_node_next(node)) {
        const struct piece *piece = g_tree_node_value(node);
        if (!g_hash_table_contains(firsts, piece->siblings))
            g_hash_table_insert(firsts, piece->siblings, g_tree_node_key(node));
        struct listed_range range = {
            piece->block, GPOINTER_TO_SIZE(g_hash_table_lookup(firsts, piece->siblings))};
        g_array_append_val(list, range);
    }
    return list;
}

bool ranges_restore(GTree *ranges, struct listed_range range) {
    const struct piece *last = piece_before(ranges, UINT64_MAX);
    if (last && range.block.address < last->block.address + last->block.size)
        return false;
    const struct piece *first = g_tree_lookup(ranges, GSIZE_TO_POINTER(range.first));
    if (first)
        put_piece(ranges, (struct piece){range.block, first->siblings}, range.block.address,
                  end_of(range.block.address, range.block.size));
    else
        ranges_put(ranges, range.block);
    return true;
}
