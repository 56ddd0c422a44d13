#include "graph/dominators.h"

#include <glib.h>

/* After the first step, a node is known by its number in the order of a depth-first search. Nothing
 * here recurses, since a list of blocks may be millions long. */
#define NONE UINT32_MAX

struct search {
    uint32_t count;
    uint32_t *nodes, *parents;
    struct adjacency back; /* the edges, reversed */
};

static uint32_t *filled(size_t count) {
    return memset(g_new(uint32_t, count + 1), 0xff, (count + 1) * sizeof(uint32_t));
}

/* Leaves out the edges of the search's tree, which the parents have already. It overwrites the
 * graph's targets. */
static struct adjacency reverse(struct adjacency graph, const struct search *search,
                                const uint32_t *numbers) {
    struct adjacency back = {search->count, g_new0(uint32_t, (size_t)search->count + 1)};
    for (uint32_t node = 0; node < graph.count; node++)
        for (uint32_t at = graph.first[node]; at < graph.first[node + 1]; at++) {
            uint32_t from = numbers[node], to = numbers[graph.targets[at]];
            graph.targets[at] = from == NONE || search->parents[to] == from ? NONE : to;
            if (graph.targets[at] != NONE)
                back.first[to]++;
        }
    for (uint32_t i = 0; i < search->count; i++)
        back.first[i + 1] += back.first[i];
    back.targets = g_new(uint32_t, (size_t)back.first[search->count] + 1);
    for (uint32_t node = 0; node < graph.count; node++)
        for (uint32_t at = graph.first[node]; at < graph.first[node + 1]; at++)
            if (graph.targets[at] != NONE)
                back.targets[--back.first[graph.targets[at]]] = numbers[node];
    return back;
}

static struct search search_depth_first(struct adjacency graph, uint32_t start) {
    struct search search = {1, g_new(uint32_t, graph.count), g_new(uint32_t, graph.count)};
    g_autofree uint32_t *numbers = filled(graph.count);
    uint32_t *next_edges = g_new(uint32_t, graph.count);
    search.nodes[0] = start;
    search.parents[0] = NONE;
    numbers[start] = 0;
    next_edges[0] = graph.first[start];
    for (uint32_t at = 0; at != NONE;) {
        if (next_edges[at] == graph.first[search.nodes[at] + 1]) {
            at = search.parents[at];
            continue;
        }
        uint32_t target = graph.targets[next_edges[at]++];
        if (numbers[target] != NONE)
            continue;
        search.parents[search.count] = at;
        at = numbers[target] = search.count++;
        search.nodes[at] = target;
        next_edges[at] = graph.first[target];
    }
    g_free(next_edges);
    search.back = reverse(graph, &search, numbers);
    g_free(graph.first);
    g_free(graph.targets);
    return search;
}

/* The part of the search's tree whose nodes are done, with its paths compressed. */
struct forest {
    uint32_t *ancestors, *semidominators;
    uint32_t *best; /* the node with the least semidominator on the way to the ancestor */
};

/* Returns the node with the least semidominator on the tree's path to `node`, among those above
 * `last`. The path's links are turned round on the way up, which saves a stack. */
static uint32_t evaluate(struct forest *forest, uint32_t node, uint32_t last) {
    uint32_t below = NONE, at = node;
    while (forest->ancestors[at] > last) {
        uint32_t above = forest->ancestors[at];
        forest->ancestors[at] = below;
        below = at;
        at = above;
    }
    while (below != NONE) {
        uint32_t next = forest->ancestors[below];
        if (forest->semidominators[forest->best[at]] < forest->semidominators[forest->best[below]])
            forest->best[below] = forest->best[at];
        forest->ancestors[below] = forest->ancestors[at];
        at = below;
        below = next;
    }
    return forest->best[node];
}

/* Returns each node's nearest dominator. It uses up the search's parents. */
static uint32_t *find_nearest(const struct search *search) {
    uint32_t count = search->count;
    g_autofree uint32_t *semi = g_new0(uint32_t, count), *best = g_new0(uint32_t, count);
    /* The nodes that wait for their semidominator are in a list. Until a node is done, this has the
     * head of its list; and then its link in its semidominator's, and at last its result. */
    uint32_t *nearest = filled(count);
    struct forest forest = {search->parents, semi, best};
    for (uint32_t node = count; node-- > 0;) {
        for (uint32_t waiting = nearest[node], next; waiting != NONE; waiting = next) {
            next = nearest[waiting];
            uint32_t least = evaluate(&forest, waiting, node);
            nearest[waiting] = semi[least] < node ? least : node;
        }
        if (!node)
            break;
        uint32_t least = search->parents[node];
        for (uint32_t at = search->back.first[node]; at < search->back.first[node + 1]; at++) {
            uint32_t from = search->back.targets[at];
            uint32_t candidate = from <= node ? from : semi[evaluate(&forest, from, node)];
            least = MIN(least, candidate);
        }
        semi[node] = least;
        best[node] = node;
        nearest[node] = nearest[least];
        nearest[least] = node;
    }
    for (uint32_t node = 1; node < count; node++)
        if (nearest[node] != semi[node])
            nearest[node] = nearest[nearest[node]];
    return nearest;
}

struct dominators dominators_find(struct adjacency graph, uint32_t start) {
    struct search search = search_depth_first(graph, start);
    uint32_t count = search.count;
    g_autofree uint32_t *nearest = find_nearest(&search), *nodes = search.nodes;
    g_free(search.parents);
    g_free(search.back.first);
    g_free(search.back.targets);

    /* A node's size counts all that it dominates. Once it has its position, that is replaced by the
     * position of its next child. */
    g_autofree uint32_t *sizes = g_new0(uint32_t, count);
    for (uint32_t node = count - 1; node > 0; node--)
        sizes[nearest[node]] += ++sizes[node];
    struct dominators found = {count, g_new(uint32_t, count), g_new(uint32_t, count)};
    found.nodes[0] = start;
    found.ends[0] = count;
    sizes[0] = 1;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t position = sizes[nearest[node]];
        found.nodes[position] = nodes[node];
        found.ends[position] = sizes[nearest[node]] += sizes[node];
        sizes[node] = position + 1;
    }
    return found;
}
