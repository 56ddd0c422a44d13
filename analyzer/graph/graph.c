#include "graph/graph.h"

struct graph *graph_new(struct census *census) {
    struct graph *graph = g_atomic_rc_box_new(struct graph);
    *graph = (struct graph){.census = census_ref(census),
                            .first_edges = g_new0(uint32_t, census->count + 1),
                            .roots = g_array_new(false, false, sizeof(struct root_edge)),
                            .states = g_new0(struct block_state, census->count + 1)};
    return graph;
}

struct graph *graph_ref(struct graph *graph) {
    return g_atomic_rc_box_acquire(graph);
}

static void graph_deinit(gpointer pointer) {
    struct graph *graph = pointer;
    census_unref(graph->census);
    g_free(graph->first_edges);
    g_free(graph->edges);
    g_array_unref(graph->roots);
    g_free(graph->states);
}

void graph_unref(struct graph *graph) { g_atomic_rc_box_release_full(graph, graph_deinit); }
