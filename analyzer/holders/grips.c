/* Judges what each pointer says about who holds a block, from the types at its two ends. */
#include "base/containers.h"
#include "holders/analysis.h"
#include "runtimes/references.h"
#include "runtimes/runtimes.h"

struct origin_key {
    const struct frame *charged, *innermost;
    const char *heap, *type;
};

DEFINE_KEY_FUNCTIONS(origin_key)

static uint32_t origin_index(struct analysis *analysis, GHashTable *numbers, struct origin origin) {
    const GArray *paths = analysis->inspection->profile->paths;
    const struct frame *charged = path_charged_frame(paths, origin.path);
    const struct frame *innermost = path_at(paths, origin.path)->frame;
    struct origin_key key = {charged ? charged->line_key : NULL,
                             innermost ? innermost->line_key : NULL, origin.heap, origin.type};
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &key));
    if (!number) {
        number = g_array_append_val(analysis->result->origins, origin)->len;
        g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* True for a mapping that a runtime cuts its objects from. Its dead objects still have pointers. */
static bool is_runtime_pool(const struct inspection *inspection, struct cell_key key,
                            struct resolved_stack stack) {
    const struct frame *frame = path_at(inspection->profile->paths, stack.path)->frame;
    return is_arena(inspection->catalog, key.heap, key.type) ||
           (key.heap == HEAP_MMAP &&
            (stack.entry || stack.by_interpreter || (frame && frame->traits & FRAME_HOST)));
}

static void learn_cells(struct analysis *analysis) {
    const struct inspection *inspection = analysis->inspection;
    const GArray *cells = inspection->result->cells;
    g_autofree bool *is_live = g_new0(bool, cells->len + 1);
    for (uint32_t i = 0; i < analysis->count; i++)
        is_live[analysis->blocks[i].cell] = true;
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_origin_key, equal_origin_key, g_free, NULL);
    g_autofree const char **names = g_new0(const char *, inspection->catalog->types->len + 1);
    analysis->cells = g_new0(struct cell_facts, cells->len + 1);
    for (guint i = 0; i < cells->len; i++) {
        if (!is_live[i])
            continue;
        struct cell_key key = g_array_index(cells, struct cell, i).key;
        struct type type = CATALOG_GET(inspection->catalog->types, struct type, key.type);
        const char *heap = CATALOG_GET(inspection->catalog->heaps, struct heap, key.heap).name;
        const char **name = &names[MIN(key.type, inspection->catalog->types->len)];
        *name = *name ? *name : runtimes_type_name(heap, type.name);
        struct resolved_stack stack = path_builder_stack(inspection->builder, key.node, false);
        analysis->cells[i] = (struct cell_facts){
            origin_index(analysis, numbers, (struct origin){stack.path, heap, *name}),
            references_traits(heap, *name) |
                (is_runtime_pool(inspection, key, stack) ? OBJECT_IS_INTERNAL | OBJECT_IS_POOL : 0),
            type.field_bytes};
    }
}

static unsigned traits_of(const struct analysis *analysis, const struct live_block *block) {
    return analysis->cells[block->cell].traits;
}

/* True if the pointer lies in a part of one of Julia's objects that has no references. */
static bool is_outside_fields(const struct analysis *analysis, const struct live_block *holder,
                              struct edge edge) {
    const struct cell_facts *facts = &analysis->cells[holder->cell];
    bool is_big = holder->size > LARGEST_POOLED;
    if (is_big ? facts->traits & OBJECT_IS_PLAIN : (uint64_t)edge.place + TAG_BYTES >= holder->size)
        return true;
    if (facts->traits & (OBJECT_IS_ARRAY | OBJECT_IS_INTERNAL))
        return false;
    uint64_t start = is_big ? BIG_HEADER_BYTES : 0;
    return edge.place < start || (facts->field_bytes && edge.place >= start + facts->field_bytes);
}

/* Between two of Julia's objects, the layout tells which words can be references. */
static enum grip grip_in_julia(const struct analysis *analysis, const struct live_block *holder,
                               const struct live_block *target, struct edge edge) {
    bool from_array = traits_of(analysis, holder) & OBJECT_IS_ARRAY;
    bool to_array = traits_of(analysis, target) & OBJECT_IS_ARRAY;
    bool from_big = holder->size > LARGEST_POOLED, to_big = target->size > LARGEST_POOLED;
    if (from_big && to_big && edge.place < BIG_LINK_BYTES && !edge.offset)
        return GRIP_NONE;
    /* The last word of a small array is as often padding as an element. In all but the smallest it
     * is not trusted to keep what may be garbage. */
    enum { LARGEST_TRUSTED = 128 };
    const struct cell *cell =
        &g_array_index(analysis->inspection->result->cells, struct cell, target->cell);
    if (from_array && !from_big && (uint64_t)edge.place + TAG_BYTES + SNAPSHOT_WORD >= holder->size)
        return holder->size > LARGEST_TRUSTED && cell->uncollected_bytes ? GRIP_WEAK
                                                                         : GRIP_INTERIOR;
    if (edge.offset ? to_big && edge.offset == BIG_HEADER_BYTES : !to_big || to_array)
        return GRIP_FIRM;
    return from_array ? GRIP_INTERIOR : GRIP_WEAK;
}

static enum grip grip_between(const struct analysis *analysis, const struct live_block *holder,
                              struct edge edge) {
    const struct live_block *target = &analysis->blocks[edge.target];
    unsigned from = traits_of(analysis, holder), to = traits_of(analysis, target);
    if (edge.kind == EDGE_LINK || to & OBJECT_IS_POOL ||
        (from & OBJECT_IS_COLLECTED && is_outside_fields(analysis, holder, edge)))
        return GRIP_NONE;
    enum grip grip = from & to & OBJECT_IS_COLLECTED ? grip_in_julia(analysis, holder, target, edge)
                     : edge.kind == EDGE_START       ? GRIP_FIRM
                                                     : GRIP_INTERIOR;
    /* A small array's head may end in a pointer to the owner of its data. */
    bool is_in_plain_data = from & OBJECT_IS_PLAIN && edge.place >= PLAIN_DATA_START;
    bool is_weak = edge.kind == EDGE_HOST || is_in_plain_data || (from | to) & OBJECT_IS_INTERNAL ||
                   (from ^ to) & OBJECT_IS_COLLECTED ||
                   ((from ^ to) & OBJECT_IS_MANAGED && grip == GRIP_INTERIOR);
    return is_weak ? MAX(grip, GRIP_WEAK) : grip;
}

void grips_find(struct analysis *analysis) {
    const struct graph *graph = analysis->graph;
    learn_cells(analysis);
    analysis->grips = g_new(uint8_t, (size_t)graph->first_edges[analysis->count] + 1);
    for (uint32_t i = 0; i < analysis->count; i++)
        for (uint32_t at = graph->first_edges[i]; at < graph->first_edges[i + 1]; at++)
            analysis->grips[at] = grip_between(analysis, &analysis->blocks[i], graph->edges[at]);
}

enum grip grips_of_root_edge(const struct analysis *analysis, const struct root_edge *edge) {
    const struct cell_facts *to = &analysis->cells[analysis->blocks[edge->target].cell];
    if (edge->kind == EDGE_LINK || to->traits & OBJECT_IS_POOL)
        return GRIP_NONE;
    if (to->traits & OBJECT_IS_INTERNAL)
        return GRIP_WEAK;
    return edge->kind == EDGE_START || (edge->root == ROOT_NAMED && to->traits & OBJECT_IS_MANAGED)
               ? GRIP_FIRM
               : GRIP_INTERIOR;
}

bool grips_is_doubtful(const struct analysis *analysis, uint32_t block) {
    return analysis->arrivals[block].grip == GRIP_INTERIOR &&
           !(analysis->cells[analysis->blocks[block].cell].traits & OBJECT_IS_MANAGED);
}

bool grips_may_be_garbage(const struct analysis *analysis, uint32_t block) {
    return traits_of(analysis, &analysis->blocks[block]) & OBJECT_IS_COLLECTED &&
           analysis->arrivals[block].rank >= RANK_THREAD;
}
