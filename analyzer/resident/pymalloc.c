#include "resident/pymalloc.h"

#include "base/containers.h"

/* pymalloc divides an arena into pools, which it takes in order. Each pool begins with a header.
 * Before Python 3.10, arenas and pools had a quarter of these sizes. */
enum { ARENA = 1 << 20, POOL = 16 << 10, SMALLEST_POOL = 4 << 10, GREATEST_BLOCK = 512 };

/* Where a pool's first block begins; and where it seems to with Python's debug hooks. */
enum { FIRST_BLOCK = 48, FIRST_GUARDED_BLOCK = 64 };

void pymalloc_init(struct pymalloc *pymalloc) {
    *pymalloc = (struct pymalloc){g_tree_new_full(compare_numbers, NULL, NULL, g_free)};
}

void pymalloc_deinit(struct pymalloc *pymalloc) { g_tree_unref(pymalloc->arenas); }

/* Returns the last arena that starts at or below the address, or NULL. */
static struct area *arena_from(struct pymalloc *pymalloc, uint64_t address) {
    if (pymalloc->recent && address >= pymalloc->recent->start && address < pymalloc->recent->end)
        return pymalloc->recent;
    GTreeNode *after = g_tree_upper_bound(pymalloc->arenas, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(pymalloc->arenas);
    return pymalloc->recent = node ? g_tree_node_value(node) : NULL;
}

bool pymalloc_note(struct pymalloc *pymalloc, struct area block, const struct footprint *others) {
    if (block.end - block.start > GREATEST_BLOCK)
        return false;
    struct area pages = area_pages(block, SMALLEST_POOL),
                *arena = arena_from(pymalloc, block.start);
    if (arena && pages.end <= MIN(arena->end + POOL, arena->start + ARENA)) {
        arena->end = MAX(arena->end, pages.end);
        return true;
    }
    /* A small block is malloc's under PYTHONMALLOC=malloc, and if realloc has shrunk a large one.
     */
    uint64_t offset = block.start - pages.start;
    if ((offset != FIRST_BLOCK && offset != FIRST_GUARDED_BLOCK) ||
        footprint_has(others, pages.start) || footprint_has(others, pages.start - 1))
        return false;
    pymalloc->recent = g_memdup2(&pages, sizeof pages);
    g_tree_insert(pymalloc->arenas, GSIZE_TO_POINTER(pages.start), pymalloc->recent);
    return true;
}

void pymalloc_list(struct pymalloc *pymalloc, struct area block, GArray *arenas) {
    const struct area *arena = arena_from(pymalloc, block.start);
    if (arena && block.end <= arena->end && block.end - block.start <= GREATEST_BLOCK)
        areas_append(arenas, *arena);
}
