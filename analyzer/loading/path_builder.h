/* Turns the stacks of one trace into paths: names their frames, weaves interpreters' frames in, and
 * works out each stack's phase. */
#ifndef ANALYZER_LOADING_PATH_BUILDER_H
#define ANALYZER_LOADING_PATH_BUILDER_H

#include "loading/options.h"
#include "profile/paths.h"
#include "query/query.h"
#include "symbols/symbolizer.h"

/* The path of one of a trace's stacks, and what its frames say about the allocation. */
struct resolved_stack {
    /* The entry wrapper that allocated, which the path leaves out; or NULL. */
    const struct frame *wrapper;
    /* If a runtime allocated: the function of it that other code called, shown or not. */
    const struct frame *entry;
    uint32_t path;
    uint8_t phase; /* enum trace_phase */
    bool cut;
    bool is_library_buffer; /* a buffer that a system library means to keep */
    bool is_harness;        /* the work of our Julia or Python module around a measurement */
    bool collects;          /* a CPU sample in a garbage collector */
    bool is_borrowed;       /* its frames inside a JIT compiler are a sample: see SITE_BORROWED */
    bool by_interpreter; /* a script allocated, with no native code between it and the allocator */
};

/* Turns the nodes of one trace into paths. */
struct path_builder {
    GArray *paths;
    struct symbolizer *symbolizer;
    const struct catalog *catalog;
    const struct query *query;
    bool follows_calls; /* see struct load_options */
    /* The phases whose paths have machine frames among a script's frames. */
    unsigned detailed_phases;
    struct built_node *nodes;
    GHashTable *placed_nodes;
    GPtrArray *slabs; /* the memory of placed_nodes */
    struct built_site *sites;
    GArray *pending;
    struct wrappers *wrappers;
};

void path_builder_init(struct path_builder *builder, GArray *paths, struct symbolizer *symbolizer,
                       const struct catalog *catalog, const struct query *query,
                       struct load_options options);
void path_builder_deinit(struct path_builder *builder);

/* Resolves the stack of an allocation or of a CPU sample. */
struct resolved_stack path_builder_stack(struct path_builder *builder, uint32_t node,
                                         bool is_cpu_sample);

#endif
