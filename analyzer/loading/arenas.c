#include "loading/arenas.h"

static struct node node_at(const struct catalog *catalog, uint32_t id) {
    return CATALOG_GET(catalog->nodes, struct node, id);
}

/* The stack without the annotations that are inside its machine frames. */
static uint32_t machine_stack(const struct catalog *catalog, uint32_t node) {
    while (node && CATALOG_GET(catalog->sites, struct site, node_at(catalog, node).site).kind !=
                       SITE_RETURN)
        node = node_at(catalog, node).parent;
    return node;
}

void arena_finder_init(struct arena_finder *finder, const struct path_builder *builder,
                       const struct replay_result *result) {
    const struct catalog *catalog = builder->catalog;
    *finder = (struct arena_finder){builder, g_hash_table_new(NULL, NULL)};
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->mappings);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct mmap_usage *mappings = value;
        uint32_t caller = node_at(catalog, machine_stack(catalog, mappings->node)).parent;
        if (mappings->has_arenas && caller)
            g_hash_table_add(finder->callers, GUINT_TO_POINTER(caller));
    }
}

void arena_finder_deinit(struct arena_finder *finder) { g_hash_table_unref(finder->callers); }

/* pymalloc has an array of arenas, which it doubles, and a tree with nodes of two sizes. */
static bool is_size_of_table(uint64_t size) {
    enum { FIRST_ARRAY = 16 * 48, TREE_LEAF = 128 << 10, TREE_BRANCH = 256 << 10, COUNTER = 8 };
    uint64_t doublings = size % FIRST_ARRAY ? 0 : size / FIRST_ARRAY;
    return (doublings && !(doublings & (doublings - 1))) || size == TREE_LEAF ||
           size == TREE_BRANCH || size == TREE_LEAF + COUNTER || size == TREE_BRANCH + COUNTER;
}

/* pymalloc's functions have no names in a stripped Python. So a table is known by its size, and by
 * being allocated within a call that also mapped an arena. */
static bool is_table(const struct arena_finder *finder, const struct cell *cell) {
    enum { MOST_FRAMES = 4 };
    const struct catalog *catalog = finder->builder->catalog;
    if (cell->key.heap != HEAP_MALLOC || !is_size_of_table(cell->tally.sizes.least) ||
        !is_size_of_table(cell->tally.sizes.greatest))
        return false;
    uint32_t node = machine_stack(catalog, cell->key.node);
    for (int i = 0; i < MOST_FRAMES; i++) {
        node = node_at(catalog, node).parent;
        if (g_hash_table_contains(finder->callers, GUINT_TO_POINTER(node)))
            return true;
    }
    return false;
}

uint32_t arena_finder_path(struct arena_finder *finder, const struct cell *cell, uint32_t path) {
    const struct path_builder *builder = finder->builder;
    if (!g_hash_table_size(finder->callers) ||
        !(is_arena(builder->catalog, cell->key.heap, cell->key.type) || is_table(finder, cell)))
        return path;
    if (!finder->path) {
        struct path row = {symbolizer_mark(builder->symbolizer, "[Python's arenas]", 0)->at, 0,
                           builder->paths->len};
        finder->path = g_array_append_val(builder->paths, row)->len - 1;
    }
    return finder->path;
}
