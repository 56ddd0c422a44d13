#include "profile/paths.h"

struct built_node {
    struct stack stack;
    bool built;
    bool under_loader; /* in a constructor that the loader runs before main */
    bool has_own;      /* by the default rules, whatever --own says */
};

struct built_site {
    const struct frames *frames;
    uint64_t own; /* a bit for each frame; the last bit for all further ones */
};

GArray *paths_new(void) {
    return g_array_set_size(g_array_new(false, true, sizeof(struct path)), 1);
}

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const GRegex *own) {
    *builder = (struct path_builder){
        .paths = paths,
        .symbolizer = symbolizer,
        .catalog = catalog,
        .own = own,
        .nodes = g_new0(struct built_node, catalog->nodes->len + 2),
        .sites = g_new0(struct built_site, catalog->sites->len + 1),
        .pending = g_array_new(false, false, sizeof(uint32_t)),
    };
    builder->nodes[0].built = true;
}

void path_builder_deinit(struct path_builder *builder) {
    g_free(builder->nodes);
    g_free(builder->sites);
    g_array_unref(builder->pending);
}

static bool text_matches(const GRegex *pattern, const char *text) {
    if (!text)
        return false;
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_regex_match(pattern, mended ? mended : text, 0, NULL);
}

static bool function_matches(const GRegex *pattern, const struct frame *frame) {
    return text_matches(pattern, frame->function) ||
           (frame->name != frame->function && text_matches(pattern, frame->name));
}

static bool place_matches(const GRegex *pattern, const struct frame *frame) {
    const char *places[] = {frame->file, frame->module};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *slash = places[i] ? strrchr(places[i], '/') : NULL;
        bool whole = !slash || strchr(g_regex_get_pattern(pattern), '/');
        if (text_matches(pattern, whole ? places[i] : slash + 1))
            return true;
    }
    return false;
}

static bool is_own(const struct path_builder *builder, const struct frame *frame) {
    if (!builder->own)
        return !(frame->traits & FRAME_LIBRARY);
    return function_matches(builder->own, frame) || place_matches(builder->own, frame);
}

static uint64_t frame_bit(size_t index) { return (uint64_t)1 << MIN(index, 63); }

static const struct built_site *build_site(struct path_builder *builder, uint32_t id) {
    struct built_site *site = &builder->sites[MIN(id, builder->catalog->sites->len)];
    if (!site->frames) {
        site->frames = symbolizer_frames(builder->symbolizer, builder->catalog, id);
        for (size_t i = 0; i < site->frames->count; i++)
            site->own |= is_own(builder, &site->frames->at[i]) ? frame_bit(i) : 0;
    }
    return site;
}

static void add_frame(struct path_builder *builder, struct built_node *node,
                      const struct frame *frame, bool own) {
    struct stack *stack = &node->stack;
    stack->cut |= (frame->traits & FRAME_CUT) != 0;
    stack->kept =
        frame->traits & FRAME_SYSTEM && (stack->kept || frame->traits & FRAME_KEEPS_BUFFER);
    if (frame->traits & FRAME_FOLDED)
        return;
    GArray *paths = builder->paths;
    struct path path = {frame, stack->path, own ? paths->len : path_at(paths, stack->path)->own};
    stack->path = g_array_append_val(paths, path)->len - 1;
}

static void build_node(struct path_builder *builder, uint32_t id) {
    struct node source = CATALOG_ENTRY(builder->catalog->nodes, struct node, id);
    const struct built_site *site = build_site(builder, source.site);
    struct built_node node = builder->nodes[source.parent];
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        /* An entry point is never the user's, though in a stripped program it has no name. */
        bool entry_point = source.parent == 0 && !frame->function;
        node.under_loader |= source.parent == 0 && frame->traits & FRAME_LOADER;
        node.has_own |= !(frame->traits & FRAME_LIBRARY) && !entry_point;
        add_frame(builder, &node, frame, site->own & frame_bit(i) && !entry_point);
    }
    builder->nodes[id] = node;
}

struct stack path_builder_stack(struct path_builder *builder, uint32_t id) {
    const GArray *nodes = builder->catalog->nodes;
    uint32_t unknown = nodes->len + 1;
    id = id && id < nodes->len ? id : unknown;
    for (uint32_t at = id; !builder->nodes[at].built;
         at = CATALOG_ENTRY(nodes, struct node, at).parent)
        g_array_append_val(builder->pending, at);
    for (guint i = builder->pending->len; i-- > 0;)
        build_node(builder, g_array_index(builder->pending, uint32_t, i));
    g_array_set_size(builder->pending, 0);

    const struct built_node *node = &builder->nodes[id];
    struct stack stack = node->stack;
    if (node->under_loader && !node->has_own)
        stack.phase = PHASE_STARTUP;
    for (const struct path *path; (path = path_at(builder->paths, stack.path))->parent &&
                                  path->frame->traits & FRAME_ALLOCATOR;)
        stack.path = path->parent;
    return stack;
}

static bool mark_matches(const GArray *paths, const GRegex *pattern,
                         bool (*matches)(const GRegex *, const struct frame *), bool *marks) {
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    bool any = false;
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        gpointer key = (gpointer)path->frame->function_key, answer;
        if (!g_hash_table_lookup_extended(answers, key, NULL, &answer)) {
            answer = GINT_TO_POINTER(matches(pattern, path->frame));
            g_hash_table_insert(answers, key, answer);
        }
        marks[i] = marks[path->parent] || answer;
        any |= marks[i];
    }
    return any;
}

bool *paths_matching(const GArray *paths, const GRegex *pattern) {
    bool *marks = g_new0(bool, paths->len);
    if (!mark_matches(paths, pattern, function_matches, marks))
        mark_matches(paths, pattern, place_matches, marks);
    return marks;
}
