/* Builds the graph of a snapshot from its pointers and its census. */
#ifndef ANALYZER_GRAPH_BUILD_H
#define ANALYZER_GRAPH_BUILD_H

#include "graph/graph.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"

/* How far an allocator lets a block go on beyond the size that was recorded. */
enum slack {
    SLACK_NONE,
    SLACK_GLIBC,      /* to the end of its chunk, which malloc_usable_size tells the program */
    SLACK_SIZE_CLASS, /* to the end of its size class, likewise */
    SLACK_NUMBA,      /* by the header in front of the data, which the size leaves out */
};

/* What the heap, stack and type of a cell say of its blocks. */
struct block_traits {
    /* Bit n is set if a pointer n words into the block counts as one to its start. */
    uint32_t starts;
    uint32_t prefix; /* as in struct type */
    enum anchor anchor;
    enum slack slack;
};

/* Which live blocks the census may lack. */
enum coverage {
    COVERS_ALL,
    /* Those that the process inherited, which cannot lie where the trace has had a block. */
    LACKS_OLD_BLOCKS,
    LACKS_ANY_BLOCKS,
};

struct graph_input {
    struct trace *trace;
    const struct catalog *catalog;
    const struct snapshot *snapshot;
    struct census *census;
    const struct block_traits *traits; /* by cell */
    enum coverage coverage;
};

/* Returns NULL if the snapshot's pointers are damaged, or are more than a graph can hold. */
struct graph *graph_build(const struct graph_input *input);

#endif
