/* Stacks as the user reads them: a tree of frames, with inlined calls spelt out, machinery
 * folded away, and tasks inside the stacks that made them. A path is an index, and its parent's is
 * lower. Path 0 is empty. */
#ifndef ANALYZER_PATHS_H
#define ANALYZER_PATHS_H

#include "profile/query.h"
#include "symbols/symbolizer.h"

struct path {
    const struct frame *frame;
    uint32_t parent;
    uint32_t own; /* the path that ends in the innermost frame of the user's own code, or 0 */
    uint32_t shown; /* for a frame that views leave out: the nearest path that they show, or 0 */
};

static inline const struct path *path_at(const GArray *paths, uint32_t index) {
    return &g_array_index(paths, struct path, index);
}

/* The path that ends in the frame that is charged: the own one, or else the allocator's caller. */
static inline uint32_t path_charged(const GArray *paths, uint32_t index) {
    const struct path *path = path_at(paths, index);
    return path->own ? path->own : path->shown ? path->shown : index;
}

GArray *paths_new(void);

/* What one of a trace's nodes amounts to. */
struct stack {
    const struct frame *wrapper; /* if the allocation is an entry wrapper's, which is folded */
    uint32_t path;
    uint8_t phase; /* enum trace_phase */
    bool cut;
    bool kept;           /* a buffer that a system library means to keep */
    bool is_harness;     /* what our module did around a measurement */
    bool collects;       /* a sample in a garbage collector */
    bool by_interpreter; /* with no native code between a script and the allocator */
};

/* Turns the nodes of one trace into paths. */
struct path_builder {
    GArray *paths;
    struct symbolizer *symbolizer;
    const struct catalog *catalog;
    const struct query *query;
    unsigned detailed_phases; /* in the others, machine frames among a script's are left out */
    struct built_node *nodes;
    GHashTable *placed_nodes;
    GPtrArray *slabs; /* where those lie */
    struct built_site *sites;
    GArray *pending;
};

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const struct query *query);
void path_builder_deinit(struct path_builder *builder);

/* The stack of an allocation at that node, or of a CPU sample. */
struct stack path_builder_stack(struct path_builder *builder, uint32_t node, bool is_sample);

#endif
