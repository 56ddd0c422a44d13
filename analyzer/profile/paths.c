#include "profile/paths.h"

#include "profile/matching.h"

/* The traits that hold for all frames further in. */
enum {
    LASTING_TRAITS = FRAME_CUT | FRAME_COMPILER | FRAME_STARTUP | FRAME_HOST | FRAME_INTERPRETER,
    LONGEST_LINEAGE = 128,
};

struct built_node {
    const struct frame *wrapper;
    uint32_t path;
    uint32_t interpreter; /* the innermost node that runs a script whose line no frame shows */
    unsigned traits;
    bool built, kept;
    bool has_own; /* by the default rules, whatever --own says */
};

struct built_site {
    const struct frames *frames;
    uint64_t own; /* a bit for each frame; the last bit for all further ones */
};

/* Machine frames, and where they belong. */
struct placement {
    uint32_t node;
    uint32_t spawner; /* the node that made their task */
    uint32_t script;  /* the site that their innermost interpreter was at */
};

struct placed_node {
    struct placement placement;
    struct built_node built;
};

GArray *paths_new(void) {
    return g_array_set_size(g_array_new(false, true, sizeof(struct path)), 1);
}

static guint hash_placement(gconstpointer key) {
    return trace_checksum(key, sizeof(struct placement));
}

static gboolean placements_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct placement)) == 0;
}

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const struct query *query) {
    *builder = (struct path_builder){
        .paths = paths,
        .symbolizer = symbolizer,
        .catalog = catalog,
        .query = query,
        .nodes = g_new0(struct built_node, catalog->nodes->len + 2),
        .placed_nodes = g_hash_table_new_full(hash_placement, placements_equal, g_free, NULL),
        .sites = g_new0(struct built_site, catalog->sites->len + 1),
        .pending = g_array_new(false, false, sizeof(struct placement)),
    };
    builder->nodes[0].built = true;
}

void path_builder_deinit(struct path_builder *builder) {
    g_free(builder->nodes);
    g_hash_table_unref(builder->placed_nodes);
    g_free(builder->sites);
    g_array_unref(builder->pending);
}

static uint64_t frame_bit(size_t index) { return (uint64_t)1 << MIN(index, 63); }

static const struct built_site *build_site(struct path_builder *builder, uint32_t id) {
    struct built_site *site = &builder->sites[MIN(id, builder->catalog->sites->len)];
    if (site->frames)
        return site;
    const GRegex *own = builder->query->own;
    site->frames = symbolizer_frames(builder->symbolizer, builder->catalog, id);
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        if (own ? frame_matches(own, frame) : !(frame->traits & FRAME_LIBRARY))
            site->own |= frame_bit(i);
    }
    return site;
}

static void add_frame(struct path_builder *builder, struct built_node *node,
                      const struct frame *frame, bool own) {
    unsigned traits = frame->traits;
    node->traits |= traits & LASTING_TRAITS;
    node->kept = traits & FRAME_SYSTEM && (node->kept || traits & FRAME_KEEPS_BUFFER);
    if (!(traits & FRAME_RUNTIME))
        node->wrapper = traits & FRAME_WRAPPER ? frame : NULL;
    if (traits & FRAME_TOP_LEVEL)
        node->interpreter = 0;
    if (traits & FRAME_FOLDED || (traits & FRAME_MACHINERY && !builder->query->all_frames))
        return;
    GArray *paths = builder->paths;
    struct path path = {frame, node->path, own ? paths->len : path_at(paths, node->path)->own};
    node->path = g_array_append_val(paths, path)->len - 1;
}

static void add_site(struct path_builder *builder, struct built_node *node, uint32_t id,
                     struct node source) {
    const struct built_site *site = build_site(builder, source.site);
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        /* An entry point is never the user's, though in a stripped program it has no name. */
        bool entry_point = source.parent == 0 && !frame->function;
        if (source.parent == 0 && frame->traits & FRAME_LOADER)
            node->traits |= FRAME_HOST;
        if (frame->traits & FRAME_INTERPRETER)
            node->interpreter = id;
        node->has_own |= !(frame->traits & FRAME_LIBRARY) && !entry_point;
        add_frame(builder, node, frame, site->own & frame_bit(i) && !entry_point);
    }
}

static struct built_node *memo_for(struct path_builder *builder, struct placement placement) {
    if (!placement.spawner && !placement.script)
        return &builder->nodes[placement.node];
    struct placed_node *placed = g_hash_table_lookup(builder->placed_nodes, &placement);
    if (!placed) {
        placed = g_memdup2(&(struct placed_node){placement}, sizeof *placed);
        g_hash_table_add(builder->placed_nodes, placed);
    }
    return &placed->built;
}

static struct node node_at(const struct path_builder *builder, uint32_t id) {
    return CATALOG_ENTRY(builder->catalog->nodes, struct node, id);
}

/* The memo for no frames at all under the placement's spawner must be built. */
static struct built_node build(struct path_builder *builder, struct placement placement) {
    uint32_t interpreter = builder->nodes[placement.node].interpreter;
    while (!memo_for(builder, placement)->built) {
        g_array_append_val(builder->pending, placement);
        placement.script = placement.node == interpreter ? 0 : placement.script;
        placement.node = node_at(builder, placement.node).parent;
    }
    struct built_node node = *memo_for(builder, placement);
    for (guint i = builder->pending->len; i-- > 0;) {
        placement = g_array_index(builder->pending, struct placement, i);
        add_site(builder, &node, placement.node, node_at(builder, placement.node));
        if (placement.script && placement.node == interpreter)
            add_site(builder, &node, 0, (struct node){placement.node, placement.script});
        *memo_for(builder, placement) = node;
    }
    g_array_set_size(builder->pending, 0);
    return node;
}

/* If the innermost site of `*node` is of that kind, takes it off and returns it. */
static uint32_t peel(const struct path_builder *builder, uint32_t *node, enum site_kind kind) {
    struct node source = node_at(builder, *node);
    struct site site = CATALOG_ENTRY(builder->catalog->sites, struct site, source.site);
    if (!site.known || site.kind != kind)
        return 0;
    *node = source.parent;
    return source.site;
}

static struct built_node resolve(struct path_builder *builder, uint32_t id, int lineage) {
    uint32_t count = builder->catalog->nodes->len;
    struct placement placement = {.node = id && id < count ? id : count + 1};
    uint32_t spawn = peel(builder, &placement.node, SITE_SPAWN);
    uint32_t script = peel(builder, &placement.node, SITE_INTERPRETED);
    struct built_node plain = build(builder, placement);
    /* The compiler's stacks are many and deep, and would all be repeated for each line. */
    if (plain.interpreter && !(plain.traits & (FRAME_COMPILER | FRAME_STARTUP)))
        placement.script = script;
    if (spawn && lineage < LONGEST_LINEAGE) {
        placement.spawner =
            (uint32_t)g_array_index(builder->catalog->sites, struct site, spawn).offset;
        struct built_node *root =
            memo_for(builder, (struct placement){.spawner = placement.spawner});
        if (!root->built) {
            *root = resolve(builder, placement.spawner, lineage + 1);
            add_site(builder, root, 0, (struct node){placement.spawner, spawn});
        }
    }
    return placement.spawner || placement.script ? build(builder, placement) : plain;
}

static enum trace_phase phase_of(const struct built_node *node) {
    if (node->traits & FRAME_STARTUP)
        return PHASE_STARTUP;
    if (node->traits & FRAME_COMPILER)
        return PHASE_COMPILE;
    bool runs_program = node->has_own || node->traits & FRAME_INTERPRETER;
    return node->traits & FRAME_HOST && !runs_program ? PHASE_STARTUP : PHASE_PROGRAM;
}

struct stack path_builder_stack(struct path_builder *builder, uint32_t id) {
    struct built_node node = resolve(builder, id, 0);
    for (const struct path *path; (path = path_at(builder->paths, node.path))->parent &&
                                  path->frame->traits & FRAME_ALLOCATOR;)
        node.path = path->parent;
    return (struct stack){.wrapper = node.wrapper,
                          .path = node.path,
                          .phase = phase_of(&node),
                          .cut = node.traits & FRAME_CUT,
                          .kept = node.kept};
}
