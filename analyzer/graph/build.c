#include "graph/build.h"

#include "graph/places.h"
#include "graph/stale.h"
#include "graph/verdicts.h"

/* An edge of a block that came after those of a later block, as a host's do after its guests'. */
struct late_edge {
    uint32_t holder;
    struct edge edge;
};

struct builder {
    const struct graph_input *input;
    const struct census *census;
    struct graph *graph;
    struct places_reader places;
    uint32_t passed; /* how many blocks begin at or before the last place */
    uint32_t opened; /* how many of first_edges are set */
    uint32_t edge_count;
    size_t capacity;
    GArray *late_edges;
    GArray *break_roots; /* of struct root_edge: those that have `is_in_break` */
};

static const struct block_traits *traits_of(const struct builder *builder, uint32_t block) {
    return &builder->input->traits[builder->census->blocks[block].cell];
}

static enum edge_kind kind_of(const struct builder *builder, uint32_t target, uint64_t offset) {
    const struct block_traits *traits = traits_of(builder, target);
    if (traits->prefix && offset <= traits->prefix)
        return offset < traits->prefix ? EDGE_LINK : EDGE_START;
    uint64_t words = offset / SNAPSHOT_WORD;
    return offset % SNAPSHOT_WORD == 0 && words < 32 && (traits->starts | 1) >> words & 1
               ? EDGE_START
               : EDGE_INTERIOR;
}

/* glibc points to a chunk by its header, whose first word overlaps the end of the block before it.
 * Its own pointers of that kind never count. Copies of them stay behind in blocks that are used
 * again, and those are told by pointing to where the block has no room for a word. */
static bool is_next_chunk(const struct builder *builder, uint32_t target, uint64_t offset,
                          bool is_glibcs) {
    uint64_t room = builder->census->blocks[target].size - offset;
    return offset && offset % 16 == 0 && room < SNAPSHOT_WORD + (uint64_t)is_glibcs &&
           traits_of(builder, target)->slack == SLACK_GLIBC;
}

static void add_root(struct builder *builder, struct root_place root, struct pointer pointer) {
    uint32_t target = census_find(builder->census, pointer.target);
    if (target == NO_BLOCK)
        return;
    uint64_t offset = pointer.target - builder->census->blocks[target].address;
    if (is_next_chunk(builder, target, offset, root.is_in_libc || root.is_in_break))
        return;
    struct root_edge edge = {pointer.place, target, root.kind, kind_of(builder, target, offset),
                             root.owner};
    g_array_append_val(root.is_in_break ? builder->break_roots : builder->graph->roots, edge);
}

static void make_room(struct builder *builder, size_t more) {
    if (builder->edge_count + more <= builder->capacity)
        return;
    builder->capacity = (builder->edge_count + more) * 3 / 2;
    builder->graph->edges = g_renew(struct edge, builder->graph->edges, builder->capacity);
}

static void open_up_to(struct builder *builder, uint32_t block) {
    while (builder->opened <= block)
        builder->graph->first_edges[builder->opened++] = builder->edge_count;
}

static void add_edge(struct builder *builder, uint32_t holder, struct edge edge) {
    if (holder + 1 < builder->opened) {
        g_array_append_val(builder->late_edges, ((struct late_edge){holder, edge}));
        return;
    }
    open_up_to(builder, holder);
    /* An array that is filled with one pointer needs only one edge. */
    if (builder->edge_count > builder->graph->first_edges[holder]) {
        const struct edge *last = &builder->graph->edges[builder->edge_count - 1];
        if (last->target == edge.target && last->kind == edge.kind)
            return;
    }
    make_room(builder, 1);
    builder->graph->edges[builder->edge_count++] = edge;
}

static void add_pointer_of(struct builder *builder, uint32_t holder, struct pointer pointer,
                           bool is_doubtful) {
    const struct live_block *blocks = builder->census->blocks;
    uint32_t target = census_find(builder->census, pointer.target);
    if (target == NO_BLOCK || target == holder)
        return;
    uint64_t offset = pointer.target - blocks[target].address;
    if (is_next_chunk(builder, target, offset, is_doubtful))
        return;
    add_edge(builder, holder,
             (struct edge){target, is_doubtful ? EDGE_INTERIOR : kind_of(builder, target, offset),
                           MIN(offset, EDGE_MOST_OFFSET),
                           MIN(pointer.place - blocks[holder].address, EDGE_MOST_PLACE)});
}

static uint64_t usable_size(uint64_t size, enum slack slack) {
    enum { LEAST_CHUNK = 24, LEAST_STEP = 16, CLASSES_PER_DOUBLING = 4, NUMBA_HEADER = 48 + 64 };
    if (slack == SLACK_GLIBC)
        return MAX(((size + 7) | 15) - 7, LEAST_CHUNK);
    if (slack == SLACK_SIZE_CLASS && size > SNAPSHOT_WORD) {
        uint64_t doubling = (uint64_t)1 << (g_bit_storage(size - 1) - 1);
        return ((size - 1) | (MAX(doubling / CLASSES_PER_DOUBLING, LEAST_STEP) - 1)) + 1;
    }
    return size + (slack == SLACK_NUMBA ? NUMBA_HEADER : 0);
}

static void add_pointer(struct builder *builder, struct pointer pointer) {
    const struct census *census = builder->census;
    struct root_place root;
    if (places_find_owned(&builder->places, pointer.place, &root))
        return add_root(builder, root, pointer);
    while (builder->passed < census->count &&
           census->blocks[builder->passed].address <= pointer.place)
        builder->passed++;
    uint32_t last = builder->passed ? builder->passed - 1 : NO_BLOCK;
    uint32_t holder = census_enclosing(census, last, pointer.place);
    if (holder != NO_BLOCK)
        return add_pointer_of(builder, holder, pointer, false);
    bool is_root = places_find_other(&builder->places, pointer.place, &root);
    if (is_root)
        add_root(builder, root, pointer);
    if (last == NO_BLOCK || (is_root && !root.is_in_break))
        return;
    /* A word in a block's slack is more often left from an earlier block than the program's. */
    enum slack slack = traits_of(builder, last)->slack;
    if (pointer.place - census->blocks[last].address <
        usable_size(census->blocks[last].size, slack))
        add_pointer_of(builder, last, pointer, slack != SLACK_NUMBA);
}

static void add_pointers(const struct pointer *batch, size_t count, void *builder) {
    for (size_t i = 0; i < count; i++)
        add_pointer(builder, batch[i]);
}

static void add_registers(struct builder *builder) {
    const GArray *threads = builder->input->snapshot->threads;
    for (guint i = 0; i < threads->len; i++) {
        const GArray *registers = g_array_index(threads, struct snapshot_thread, i).registers;
        for (guint n = 0; n < registers->len; n++)
            add_root(builder, (struct root_place){ROOT_REGISTER, i},
                     (struct pointer){
                         .target = g_array_index(registers, struct snapshot_register, n).value});
    }
}

static int compare_holders(gconstpointer left, gconstpointer right) {
    const struct late_edge *a = left, *b = right;
    return (a->holder > b->holder) - (a->holder < b->holder);
}

/* Puts the late edges, and each guest's edge to its host, after their holders' other edges. It
 * works from the end, so that no edge is overwritten before it has been moved. */
static void insert_late_edges(struct builder *builder) {
    const struct census *census = builder->census;
    size_t left = builder->late_edges->len, shift = left;
    for (uint32_t i = 0; census->hosts && i < census->count; i++)
        shift += census_host(census, i) != NO_BLOCK;
    g_array_sort(builder->late_edges, compare_holders);
    make_room(builder, shift);
    const struct late_edge *late = (const void *)builder->late_edges->data;
    struct edge *edges = builder->graph->edges;
    uint32_t *first = builder->graph->first_edges;
    for (uint32_t block = census->count; shift && block-- > 0;) {
        uint32_t end = first[block + 1];
        first[block + 1] += (uint32_t)shift;
        if (census_host(census, block) != NO_BLOCK)
            edges[end + --shift] = (struct edge){census_host(census, block), EDGE_HOST};
        while (left && late[left - 1].holder == block)
            edges[end + --shift] = late[--left].edge;
        memmove(edges + first[block] + shift, edges + first[block],
                (end - first[block]) * sizeof *edges);
    }
}

static void set_anchors(const struct builder *builder) {
    for (uint32_t i = 0; i < builder->census->count; i++) {
        enum anchor anchor = traits_of(builder, i)->anchor;
        if (!anchor && builder->census->blocks[i].is_freed_later)
            anchor = ANCHOR_FREED_LATER;
        builder->graph->states[i].anchor = anchor;
    }
}

/* Few programs call sbrk, and telling their memory from free memory takes another pass over the
 * events. So that is done only for the roots that could change a verdict. */
static void add_break_roots(const struct builder *builder) {
    struct graph *graph = builder->graph;
    const struct graph_input *input = builder->input;
    GArray *roots = builder->break_roots;
    struct root_edge *all = (struct root_edge *)roots->data;
    guint remaining = 0;
    for (guint i = 0; i < roots->len; i++)
        if (verdict_is_lost(graph->states[all[i].target].verdict))
            all[remaining++] = all[i];
    stale_roots_drop(g_array_set_size(roots, remaining), input->trace, input->catalog,
                     input->snapshot->stamp);
    if (!roots->len)
        return;
    g_array_append_vals(graph->roots, roots->data, roots->len);
    verdicts_reach(graph);
}

struct graph *graph_build(const struct graph_input *input) {
    struct census *census = input->census;
    if (input->snapshot->pointer_count + census->count >= UINT32_MAX)
        return NULL;
    struct graph *graph = graph_new(census);
    struct builder builder = {input, census, graph,
                              .late_edges = g_array_new(false, false, sizeof(struct late_edge)),
                              .break_roots = g_array_new(false, false, sizeof(struct root_edge))};
    places_init(&builder.places, input->snapshot, input->catalog, input->coverage != COVERS_ALL);
    bool is_whole = snapshot_each_pointer(input->snapshot, input->trace, add_pointers, &builder);
    places_deinit(&builder.places);
    if (is_whole) {
        if (input->coverage == LACKS_OLD_BLOCKS)
            stale_roots_drop(graph->roots, input->trace, input->catalog, input->snapshot->stamp);
        add_registers(&builder);
        open_up_to(&builder, census->count);
        insert_late_edges(&builder);
        set_anchors(&builder);
        verdicts_reach(graph);
        add_break_roots(&builder);
    }
    g_array_unref(builder.break_roots);
    g_array_unref(builder.late_edges);
    if (!is_whole)
        g_clear_pointer(&graph, graph_unref);
    return graph;
}
