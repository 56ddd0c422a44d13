/* Works out what the graph must know of each cell's blocks, from its heap, its type and the code
 * that allocated. */
#ifndef ANALYZER_LOADING_BLOCK_TRAITS_H
#define ANALYZER_LOADING_BLOCK_TRAITS_H

#include "graph/build.h"
#include "loading/inspection.h"

/* Returns an array by cell, which the caller frees. */
struct block_traits *block_traits_list(const struct inspection *inspection);

#endif
