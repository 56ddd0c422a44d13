#include "graph/graph.h"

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
