#include "graph/verdicts.h"

/* A block is VERDICT_DEFINITELY_LOST until a search reaches it. */
struct search {
    struct graph *graph;
    uint32_t *pending; /* no block is ever in it twice */
    uint32_t count;
    enum verdict verdict; /* what the blocks that it reaches become */
    uint32_t leader;      /* a block that it does not enter, or NO_BLOCK */
};

static inline void reach(struct search *search, uint32_t block, enum edge_kind kind) {
    struct block_state *state = &search->graph->states[block];
    if (state->verdict != VERDICT_DEFINITELY_LOST || block == search->leader ||
        (kind == EDGE_INTERIOR && search->verdict == VERDICT_REACHABLE))
        return;
    state->verdict = search->verdict;
    search->pending[search->count++] = block;
}

static void reach_from(struct search *search, uint32_t block) {
    const struct graph *graph = search->graph;
    for (;; block = search->pending[--search->count]) {
        for (uint32_t i = graph->first_edges[block]; i < graph->first_edges[block + 1]; i++)
            reach(search, graph->edges[i].target, graph->edges[i].kind);
        if (!search->count)
            return;
    }
}

static void reach_root(struct search *search, uint32_t block, enum edge_kind kind) {
    reach(search, block, kind);
    if (search->count)
        reach_from(search, search->pending[--search->count]);
}

static void reach_from_roots(struct search *search) {
    const GArray *roots = search->graph->roots;
    for (guint i = 0; i < roots->len; i++) {
        const struct root_edge *root = &g_array_index(roots, struct root_edge, i);
        reach_root(search, root->target, root->kind);
    }
}

void verdicts_reach(struct graph *graph) {
    uint32_t count = graph->census->count;
    g_autofree uint32_t *pending = g_new(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        graph->states[i].verdict = VERDICT_DEFINITELY_LOST;
    struct search search = {graph, pending, 0, VERDICT_REACHABLE, NO_BLOCK};
    reach_from_roots(&search);
    for (uint32_t i = 0; i < count; i++)
        if (graph->states[i].anchor)
            reach_root(&search, i, EDGE_START);

    search.verdict = VERDICT_POSSIBLY_LOST;
    reach_from_roots(&search);
    for (uint32_t i = 0; i < count; i++)
        if (graph->states[i].verdict == VERDICT_REACHABLE)
            reach_from(&search, i);

    /* Each block that is still lost leads all the lost blocks that it reaches. An earlier leader
     * may be among those. */
    search.verdict = VERDICT_INDIRECTLY_LOST;
    for (search.leader = 0; search.leader < count; search.leader++)
        if (graph->states[search.leader].verdict == VERDICT_DEFINITELY_LOST)
            reach_from(&search, search.leader);
}
