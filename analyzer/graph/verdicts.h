/* Decides for each block of a graph whether it is reachable or lost, by valgrind's rules. */
#ifndef ANALYZER_GRAPH_VERDICTS_H
#define ANALYZER_GRAPH_VERDICTS_H

#include "graph/graph.h"

/* Sets every block's verdict, from the edges, the roots and the anchors. */
void verdicts_reach(struct graph *graph);

#endif
