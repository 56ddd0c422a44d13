/* The graph of one snapshot: which blocks of its census point to which, which ones the roots point
 * to, and what follows for each block. Blocks are named by their indices in the census.
 *
 * The graph is conservative: any word with the value of an address counts as a pointer. Words in an
 * allocator's free memory, in its own records and in the dead parts of stacks do not count. */
#ifndef ANALYZER_GRAPH_GRAPH_H
#define ANALYZER_GRAPH_GRAPH_H

#include "replay/census.h"

/* The words mean what they do in valgrind. */
enum verdict {
    VERDICT_DEFINITELY_LOST, /* nothing points to it, or it is the first of a lost cycle */
    VERDICT_INDIRECTLY_LOST, /* only lost blocks point to it */
    VERDICT_POSSIBLY_LOST,   /* every chain to it has an EDGE_INTERIOR */
    VERDICT_REACHABLE,
};

enum edge_kind {
    /* To the block's start, or to where a language's own pointers go: past an array's length, or
     * past the header of a string or of a Python object. */
    EDGE_START,
    EDGE_INTERIOR, /* to anywhere else in the block, which may be chance */
    EDGE_HOST,     /* no pointer: a guest keeps its host; see struct census */
    EDGE_LINK,     /* into a Python object's prefix: a link of the collector's lists */
};

/* Greater offsets are stored as these. */
enum { EDGE_MOST_PLACE = (1 << 22) - 1, EDGE_MOST_OFFSET = 255 };

struct edge {
    uint32_t target;
    uint32_t kind : 2;   /* enum edge_kind */
    uint32_t offset : 8; /* from the target's start to where the pointer points */
    uint32_t place : 22; /* from the holder's start to the pointer itself */
};

enum root_kind {
    ROOT_DATA,         /* a module's writable data */
    ROOT_STACK,        /* the live part of a thread's stack */
    ROOT_REGISTER,     /* `place` is 0 */
    ROOT_THREAD_LOCAL, /* a thread's variables, and libc's record of the thread */
    ROOT_NAMED,        /* a root that a runtime named; `owner` is its index in the snapshot */
    /* Other memory that may be the program's: a mapped file, memory from sbrk, or memory whose
     * blocks the trace does not know. The program's anonymous mappings are no roots, but anchored
     * blocks. */
    ROOT_OTHER,
};

/* A pointer to a block from outside all blocks. */
struct root_edge {
    uint64_t place; /* the pointer's own address */
    uint32_t target;
    uint32_t root : 3;   /* enum root_kind */
    uint32_t kind : 2;   /* enum edge_kind */
    uint32_t owner : 27; /* of a stack, a register or a thread-local: the snapshot's thread */
};

/* Why a block counts as reachable even if nothing points to it. */
enum anchor {
    ANCHOR_NONE,
    ANCHOR_MAPPING,     /* the program mapped it itself */
    ANCHOR_COLLECTED,   /* a garbage collector owns it */
    ANCHOR_LOADER,      /* the dynamic loader made it, for a module or for a thread's variables */
    ANCHOR_FREED_LATER, /* the program went on to free it, so it had a pointer in some form */
    ANCHOR_SUPPRESSED,  /* a suppression excuses it, and with it all that it holds */
};

struct block_state {
    uint8_t verdict : 2; /* enum verdict */
    uint8_t anchor : 3;  /* enum anchor */
};

struct graph {
    struct census *census;
    /* The edges of block i are those from first_edges[i] up to first_edges[i + 1]. No block has an
     * edge to itself, and several edges may join the same two blocks. */
    uint32_t *first_edges;
    struct edge *edges;
    GArray *roots;              /* of struct root_edge */
    struct block_state *states; /* by block */
};

/* A graph is reference-counted, and holds a reference to its census. A new one has no edges;
 * see graph/build.h. */
struct graph *graph_new(struct census *census);
struct graph *graph_ref(struct graph *graph);
void graph_unref(struct graph *graph);

static inline bool verdict_is_lost(enum verdict verdict) {
    return verdict == VERDICT_DEFINITELY_LOST || verdict == VERDICT_INDIRECTLY_LOST;
}

#endif
