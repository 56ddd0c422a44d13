/* Finds the dominators of a graph, by the algorithm of Lengauer and Tarjan. One node dominates
 * another if every path from the start to the other passes through it. */
#ifndef ANALYZER_GRAPH_DOMINATORS_H
#define ANALYZER_GRAPH_DOMINATORS_H

#include <stdint.h>

/* The edges of node i lead to targets[first[i]] and on, up to but without targets[first[i + 1]]. */
struct adjacency {
    uint32_t count;
    uint32_t *first, *targets;
};

/* The nodes that the start reaches, each followed by those that it dominates. The node at position
 * i dominates exactly those from there up to but without position ends[i]. */
struct dominators {
    uint32_t count;
    uint32_t *nodes, *ends;
};

/* It frees the graph's arrays as soon as it can do without them. The caller frees the result's. */
struct dominators dominators_find(struct adjacency graph, uint32_t start);

#endif
