#include "loading/path_builder.h"

#include "base/containers.h"
#include "loading/wrappers.h"
#include "profile/matching.h"

/* The traits that hold for all frames further in. */
enum {
    LASTING_TRAITS = FRAME_CUT | FRAME_COMPILER | FRAME_STARTUP | FRAME_PROGRAM |
                     FRAME_INTERPRETER | FRAME_SCRIPT | FRAME_COLLECTOR | FRAME_HARNESS,
    LONGEST_LINEAGE = 128,
    DEEPEST = 8192,
    SLAB_NODES = 1024,
    INFERRED_SPAWNER = 1 << 30, /* is added to a spawner that was inferred; no id is as great */
};

struct built_node {
    const struct frame *wrapper, *entry;
    uint32_t path;
    uint32_t collector;   /* the path that called a garbage collector */
    uint32_t interpreter; /* the innermost node that runs a script whose line no frame shows */
    unsigned traits, depth;
    bool built, is_library_buffer, hands_out, by_interpreter;
    bool is_in_tracer; /* the innermost frame is the tracer's own */
    bool is_borrowed;  /* the innermost frames may be those of another allocation */
    bool has_own;      /* by the default rules, whatever --own says */
};

struct built_site {
    const struct frames *frames;
    uint64_t own; /* a bit for each frame that is the user's; bit 63 also covers all later frames */
};

/* A stack of machine frames, with what is needed to weave a task's and a script's frames into
 * it. */
struct placement {
    uint32_t node;
    uint32_t spawner; /* the node that started the task which the frames ran in */
    uint32_t script;  /* the script's site that the innermost interpreter was running */
    uint32_t scripts; /* or else the node of the interpreter's own stack, for these frames */
};

struct placed_node {
    struct placement placement;
    struct built_node built;
};

DEFINE_KEY_FUNCTIONS(placement)

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const struct query *query,
                       struct load_options options) {
    *builder = (struct path_builder){
        .paths = paths,
        .symbolizer = symbolizer,
        .catalog = catalog,
        .query = query,
        .follows_calls = options.follows_calls,
        .nodes = g_new0(struct built_node, catalog->nodes->len + 2),
        .placed_nodes = g_hash_table_new(hash_placement, equal_placement),
        .slabs = g_ptr_array_new_with_free_func(g_free),
        .sites = g_new0(struct built_site, catalog->sites->len + 1),
        .pending = g_array_new(false, false, sizeof(struct placement)),
        .wrappers = wrappers_new(paths, symbolizer, &query->show),
    };
    builder->nodes[0].built = true;
    builder->detailed_phases = query->filter.focus || query->filter.ignore ? ALL_PHASES
                               : options.folds_phases                      ? 1U << PHASE_PROGRAM
                               : query->filter.phases                      ? query->filter.phases
                                                                           : ALL_PHASES;
}

void path_builder_deinit(struct path_builder *builder) {
    g_free(builder->nodes);
    g_hash_table_unref(builder->placed_nodes);
    g_ptr_array_unref(builder->slabs);
    g_free(builder->sites);
    g_array_unref(builder->pending);
    wrappers_free(builder->wrappers);
}

static uint64_t frame_bit(size_t index) { return (uint64_t)1 << MIN(index, 63); }

static const struct built_site *build_site(struct path_builder *builder, uint32_t id) {
    struct built_site *site = &builder->sites[MIN(id, builder->catalog->sites->len)];
    if (site->frames)
        return site;
    const GRegex *own = builder->query->show.own;
    site->frames = symbolizer_frames(builder->symbolizer, builder->catalog, id);
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        if (own ? frame_matches(own, frame) : !(frame->traits & FRAME_LIBRARY))
            site->own |= frame_bit(i);
    }
    return site;
}

/* The tracer calls this function to get the typed code of Julia's precompiled functions. What that
 * allocates is not the program's. */
static bool julia_unpacks_typed_code(const struct frame *frame) {
    return g_strcmp0(frame->symbol, "ijl_uncompress_ir") == 0;
}

static void add_frame(struct path_builder *builder, struct built_node *node,
                      const struct frame *frame, bool own) {
    unsigned traits = frame->traits;
    if (!(node->traits & FRAME_COLLECTOR))
        node->collector = node->path;
    node->traits |= traits & LASTING_TRAITS;
    if (node->is_in_tracer && traits & FRAME_RUNTIME && julia_unpacks_typed_code(frame))
        node->traits |= FRAME_HARNESS;
    node->is_in_tracer = (traits & (FRAME_FOLDED | FRAME_SYSTEM)) == (FRAME_FOLDED | FRAME_SYSTEM);
    if (traits & FRAME_COMPILED)
        node->traits &= ~(unsigned)(FRAME_COMPILER | FRAME_HARNESS);
    if (traits & FRAME_SCRIPT || !(traits & (FRAME_REPLACED | FRAME_SYSTEM | FRAME_HOST)))
        node->by_interpreter = traits & FRAME_SCRIPT;
    node->hands_out = traits & FRAME_SYSTEM && (node->hands_out || traits & FRAME_HANDS_OUT);
    node->is_library_buffer =
        traits & FRAME_SYSTEM && (node->is_library_buffer || traits & FRAME_KEEPS_BUFFER);
    if (!(traits & FRAME_RUNTIME))
        node->wrapper = traits & FRAME_WRAPPER ? frame : NULL;
    if (!(traits & FRAME_RUNTIME) || !node->entry)
        node->entry = traits & FRAME_RUNTIME ? frame : NULL;
    if (traits & FRAME_TOP_LEVEL)
        node->interpreter = 0;
    bool keeps_all =
        builder->query->show.all_frames || (builder->follows_calls && !(traits & FRAME_REPLACED));
    if (traits & FRAME_FOLDED || (traits & FRAME_MACHINERY && !keeps_all))
        return;
    GArray *paths = builder->paths;
    if (++node->depth > DEEPEST) {
        struct path cut = {symbolizer_mark(builder->symbolizer, "[cut: too deep]", FRAME_CUT)->at};
        node->path = g_array_append_val(paths, cut)->len - 1;
        node->traits |= FRAME_CUT;
        node->depth = 1;
    }
    const struct path *outer = path_at(paths, node->path);
    if (node->path && outer->frame->traits & FRAME_STAND_IN &&
        outer->frame->function == frame->function && !keeps_all)
        node->path = outer->parent;
    struct path path = {frame, node->path, own ? paths->len : path_at(paths, node->path)->own};
    if (traits & FRAME_MACHINERY && !builder->query->show.all_frames)
        path.shown =
            path_at(paths, node->path)->shown ? path_at(paths, node->path)->shown : node->path;
    node->path = g_array_append_val(paths, path)->len - 1;
}

/* A kernel's loops are compiled to functions with no name, which its runtime calls back. */
static bool is_part_of_kernel(const GArray *paths, uint32_t path, const struct frame *frame) {
    const struct frame *own =
        frame->function ? NULL : path_at(paths, path_at(paths, path)->own)->frame;
    return own && own->traits & FRAME_KERNEL && own->module == frame->module;
}

/* True for a frame in one of the user's files. Text that a library evaluates during its import,
 * such as "<string>", has no library's path, but is not the user's either. */
static bool is_users_source(const struct frame *frame) {
    return !(frame->traits & FRAME_LIBRARY) && frame->file && strchr(frame->file, '/') &&
           !strstr(frame->file, "/<");
}

static void add_site(struct path_builder *builder, struct built_node *node, uint32_t id,
                     struct node source) {
    const struct built_site *site = build_site(builder, source.site);
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        /* An entry point is never the user's, though in a stripped program it has no name. */
        bool entry_point = source.parent == 0 && !frame->function;
        if (source.parent == 0 && frame->traits & (FRAME_LOADER | FRAME_HOST))
            node->traits |= FRAME_HOST;
        if (is_users_source(frame))
            node->traits &= ~(unsigned)FRAME_STARTUP;
        if (frame->traits & FRAME_INTERPRETER)
            node->interpreter = id;
        node->has_own |= !(frame->traits & FRAME_LIBRARY) && !entry_point;
        add_frame(builder, node, frame,
                  site->own & frame_bit(i) && !entry_point &&
                      !is_part_of_kernel(builder->paths, node->path, frame));
    }
}

static struct built_node *memo_for(struct path_builder *builder, struct placement placement) {
    if (!placement.spawner && !placement.script && !placement.scripts)
        return &builder->nodes[placement.node];
    struct placed_node *placed = g_hash_table_lookup(builder->placed_nodes, &placement);
    if (!placed) {
        guint index = g_hash_table_size(builder->placed_nodes) % SLAB_NODES;
        if (index == 0)
            g_ptr_array_add(builder->slabs, g_new(struct placed_node, SLAB_NODES));
        placed = (struct placed_node *)builder->slabs->pdata[builder->slabs->len - 1] + index;
        *placed = (struct placed_node){placement};
        g_hash_table_add(builder->placed_nodes, placed);
    }
    return &placed->built;
}

static struct node node_at(const struct path_builder *builder, uint32_t id) {
    return CATALOG_GET(builder->catalog->nodes, struct node, id);
}

static struct site site_at(const struct path_builder *builder, uint32_t node) {
    return CATALOG_GET(builder->catalog->sites, struct site, node_at(builder, node).site);
}

/* True if the innermost frame comes from the interpreter's stack. It does while the machine's stack
 * is in the interpreter's loop, or has run out. A SITE_ENTRY marks where the loop's own frame
 * belongs. */
static bool ends_in_script(const struct path_builder *builder, struct placement placement) {
    return placement.scripts &&
           (!placement.node || (site_at(builder, placement.node).in_loop &&
                                site_at(builder, placement.scripts).kind != SITE_ENTRY));
}

static struct placement step_outward(const struct path_builder *builder, struct placement placement,
                                     uint32_t interpreter) {
    bool stays_in_loop = ends_in_script(builder, placement);
    if (stays_in_loop || site_at(builder, placement.node).in_loop)
        placement.scripts = node_at(builder, placement.scripts).parent;
    if (!stays_in_loop) {
        placement.script = placement.node == interpreter ? 0 : placement.script;
        placement.node = node_at(builder, placement.node).parent;
    }
    return placement;
}

/* Builds the path of a placement, and remembers each step. The empty stack under the placement's
 * spawner must have been built already. */
static struct built_node build(struct path_builder *builder, struct placement placement) {
    uint32_t interpreter = builder->nodes[placement.node].interpreter;
    while (!memo_for(builder, placement)->built) {
        g_array_append_val(builder->pending, placement);
        placement = step_outward(builder, placement, interpreter);
    }
    struct built_node node = *memo_for(builder, placement);
    for (guint i = builder->pending->len; i-- > 0;) {
        placement = g_array_index(builder->pending, struct placement, i);
        bool in_script = ends_in_script(builder, placement);
        uint32_t id = in_script ? placement.scripts : placement.node;
        add_site(builder, &node, id, node_at(builder, id));
        if (placement.script && placement.node == interpreter && !in_script)
            add_site(builder, &node, 0, (struct node){placement.node, placement.script});
        *memo_for(builder, placement) = node;
    }
    g_array_set_size(builder->pending, 0);
    return node;
}

/* If the innermost site of `*node` is of that kind, takes it off and returns it. */
static uint32_t peel(const struct path_builder *builder, uint32_t *node, enum site_kind kind) {
    struct node source = node_at(builder, *node);
    struct site site = site_at(builder, *node);
    if (!site.known || site.kind != kind)
        return 0;
    *node = source.parent;
    return source.site;
}

/* A stack is the program's unless it proves otherwise. The proof of start-up is a frame that only
 * start-up runs, with no source of the user's inside it; or that the stack begins at the entry
 * point of the loader or of a runtime's own executable, and has not reached what runs the user's
 * code. */
static enum trace_phase phase_of(const struct built_node *node) {
    if (node->traits & FRAME_STARTUP)
        return PHASE_STARTUP;
    if (node->traits & FRAME_COMPILER)
        return PHASE_COMPILE;
    bool runs_program = node->has_own || node->traits & (FRAME_PROGRAM | FRAME_INTERPRETER |
                                                         FRAME_SCRIPT | FRAME_COLLECTOR);
    return node->traits & FRAME_HOST && !runs_program ? PHASE_STARTUP : PHASE_PROGRAM;
}

/* Returns the node that a site refers to. An id beyond the catalog becomes that of a missing
 * node. */
static uint32_t node_named_by(const struct path_builder *builder, uint32_t site) {
    uint64_t node = g_array_index(builder->catalog->sites, struct site, site).offset;
    return (uint32_t)MIN(node, builder->catalog->nodes->len + 1);
}

/* Returns the stack without the innermost frames that the SITE_BORROWED says are a sample. Naming
 * those would open the compiler's large libraries. */
static uint32_t without_borrowed(const struct path_builder *builder, uint32_t node, uint32_t site) {
    uint64_t count = g_array_index(builder->catalog->sites, struct site, site).offset;
    for (count = MIN(count, TRACE_MAX_DEPTH); count && node_at(builder, node).parent; count--)
        node = node_at(builder, node).parent;
    return node;
}

static struct built_node resolve(struct path_builder *builder, uint32_t id, int lineage) {
    uint32_t count = builder->catalog->nodes->len;
    struct placement placement = {.node = id && id < count ? id : count + 1};
    uint32_t spawn = peel(builder, &placement.node, SITE_SPAWN);
    uint32_t script = peel(builder, &placement.node, SITE_INTERPRETED);
    uint32_t borrowed = peel(builder, &placement.node, SITE_BORROWED);
    uint32_t scripts_site = peel(builder, &placement.node, SITE_SCRIPTS);
    uint32_t scripts = scripts_site ? node_named_by(builder, scripts_site) : 0;
    if (scripts) {
        struct built_node alone = build(builder, (struct placement){.node = scripts});
        if (phase_of(&alone) != PHASE_PROGRAM &&
            !(builder->detailed_phases & 1U << phase_of(&alone)))
            return alone;
    }
    if (borrowed && !scripts && builder->detailed_phases == 1U << PHASE_PROGRAM) {
        placement.node = without_borrowed(builder, placement.node, borrowed);
        borrowed = 0;
    }
    struct built_node plain = build(builder, placement);
    /* The compiler's stacks are many and deep, and would all be repeated for each line. They get
     * one only where it is needed to show compiled code that piles up. */
    bool shows_compiler = builder->query->show.metric == METRIC_LEAKED && !plain.has_own;
    if (plain.interpreter &&
        !(plain.traits & (shows_compiler ? FRAME_STARTUP : FRAME_COMPILER | FRAME_STARTUP)))
        placement.script = script;
    placement.scripts = scripts;
    if (spawn && lineage < LONGEST_LINEAGE) {
        uint32_t spawner = node_named_by(builder, spawn);
        bool is_inferred = g_array_index(builder->catalog->sites, struct site, spawn).is_inferred;
        placement.spawner = spawner + (is_inferred ? INFERRED_SPAWNER : 0);
        struct built_node *root =
            memo_for(builder, (struct placement){.spawner = placement.spawner});
        if (!root->built) {
            *root = resolve(builder, spawner, lineage + 1);
            /* Only the line is inferred, and not the call inside it that handed the work over. */
            if (is_inferred)
                *root = (struct built_node){.path = path_at(builder->paths, root->path)->own,
                                            .traits = root->traits & FRAME_CUT,
                                            .depth = root->depth,
                                            .built = true,
                                            .has_own = true};
            add_site(builder, root, 0, (struct node){spawner, spawn});
        }
    }
    if (placement.spawner || placement.script || scripts)
        plain = build(builder, placement);
    plain.is_borrowed = borrowed;
    return plain;
}

/* Makes the path for CPU time in a garbage collection. All that allocated caused that work, so it
 * is charged to a row of its own. */
static uint32_t collection_at(struct path_builder *builder, uint32_t caller) {
    const struct frames *mark = symbolizer_mark(builder->symbolizer, "[garbage collection]", 0);
    struct path path = {mark->at, caller, builder->paths->len};
    return g_array_append_val(builder->paths, path)->len - 1;
}

struct resolved_stack path_builder_stack(struct path_builder *builder, uint32_t id,
                                         bool is_cpu_sample) {
    struct built_node node = resolve(builder, id, 0);
    bool collects = is_cpu_sample && node.traits & FRAME_COLLECTOR;
    if (collects)
        node.path = collection_at(builder, node.collector);
    for (const struct path *path; !is_cpu_sample &&
                                  (path = path_at(builder->paths, node.path))->parent &&
                                  path->frame->traits & FRAME_ALLOCATOR;)
        node.path = path->parent;
    if (!is_cpu_sample)
        node.path = wrappers_pass_over(builder->wrappers, node.path);
    return (struct resolved_stack){.wrapper = node.wrapper,
                                   .entry = node.entry,
                                   .path = node.path,
                                   .phase = phase_of(&node),
                                   .cut = node.traits & FRAME_CUT,
                                   .is_library_buffer = node.is_library_buffer && !node.hands_out,
                                   .is_harness = (node.traits & (FRAME_HARNESS | FRAME_COMPILER)) ==
                                                 FRAME_HARNESS,
                                   .collects = collects,
                                   .is_borrowed = node.is_borrowed,
                                   .by_interpreter = node.by_interpreter};
}
