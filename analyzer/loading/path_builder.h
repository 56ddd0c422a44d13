/* Turns the stacks of one trace into paths: names their frames, weaves interpreters' frames in, and
 * works out each stack's phase. */
#ifndef ANALYZER_LOADING_PATH_BUILDER_H
#define ANALYZER_LOADING_PATH_BUILDER_H

#include "loading/options.h"
#include "profile/paths.h"
#include "query/query.h"
#include "symbols/symbolizer.h"

/* What one of a trace's nodes amounts to. */
struct resolved_stack {
    const struct frame *wrapper; /* if the allocation is an entry wrapper's, which is folded */
    uint32_t path;
    uint8_t phase; /* enum trace_phase */
    bool cut;
    bool is_library_buffer; /* a buffer that a system library means to keep */
    bool is_harness;        /* what our module did around a measurement */
    bool collects;          /* a sample in a garbage collector */
    bool by_interpreter;    /* with no native code between a script and the allocator */
};

/* Turns the nodes of one trace into paths. */
struct path_builder {
    GArray *paths;
    struct symbolizer *symbolizer;
    const struct catalog *catalog;
    const struct query *query;
    bool follows_calls;       /* see struct load_options */
    unsigned detailed_phases; /* in the others, machine frames among a script's are left out */
    struct built_node *nodes;
    GHashTable *placed_nodes;
    GPtrArray *slabs; /* where those lie */
    struct built_site *sites;
    GArray *pending;
};

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const struct query *query,
                       struct load_options options);
void path_builder_deinit(struct path_builder *builder);

/* The stack of an allocation at that node, or of a CPU sample. */
struct resolved_stack path_builder_stack(struct path_builder *builder, uint32_t node,
                                         bool is_cpu_sample);

#endif
