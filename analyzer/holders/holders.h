/* What keeps each process's live blocks, as its last snapshot shows.
 *
 * Every block gets one chain, which leads through other blocks to a root. Of all its chains, that
 * is a shortest one to the kind of root that a user would sooner act on. Chains are then summed by
 * the origins of their blocks, so what is kept here is far smaller than the graph. */
#ifndef ANALYZER_HOLDERS_HOLDERS_H
#define ANALYZER_HOLDERS_HOLDERS_H

#include "loading/inspection.h"
#include "loading/options.h"
#include "symbols/variables.h"
#include "trace/snapshot.h"

/* Roots, in the order in which they are preferred. */
enum rank {
    RANK_OWN_VARIABLE,
    RANK_OWN_FRAME,
    RANK_LIBRARY_VARIABLE,
    RANK_THREAD,  /* a library's frame, a register, or a global of libc or of an extension */
    RANK_RUNTIME, /* a runtime's internals, and memory with no name */
    RANK_NONE,    /* it stands for the lack of a root */
};

enum root_sort {
    SORT_GLOBAL,
    SORT_THREAD_LOCAL,
    SORT_VARIABLE, /* of a module of Python's or Julia's */
    SORT_LOCAL,    /* of a running function of Python's */
    SORT_FRAME,
    SORT_REGISTER,
    SORT_MEMORY,
    SORT_LOADER,
    SORT_HIDDEN, /* no pointer was found, but the program went on to free the block */
    SORT_GARBAGE,
    SORT_LOST,
    SORT_COUNT
};

/* Its texts are interned, or NULL. Call holders_describe before reading the name, file or line. */
struct root {
    enum root_sort sort;
    enum rank rank;
    const char *name;
    const char *module; /* a file's path, the name of a runtime's module, or a local's function */
    const char *file;
    uint32_t line;
    const char *local; /* of a frame: the variable in it that holds the pointers */
    struct thread thread;
    struct variable *variable;
    uint64_t held_bytes; /* of the blocks whose chains end in it, and are not weak */
    uint64_t retained_bytes;
};

/* Blocks have one origin if they agree in their charged line, the allocator's caller, and type. */
struct origin {
    uint32_t path;
    const char *heap, *type;
};

#define NO_INDEX UINT32_MAX

/* The blocks of one origin that have the same chain. The outermost link of a chain stands for its
 * root, and has no origin and no outer link. Where a chain would have an origin twice in a row, or
 * the same two neighbours again, as in a list or a tree, the rest is folded into the outer link. */
struct link {
    uint32_t outer, origin, root; /* indices, or NO_INDEX */
    bool repeats;                 /* something was folded into it */
    bool is_interior;             /* some of its blocks are held by a pointer into their middle */
    uint64_t blocks, retained_bytes;
};

enum doubt {
    DOUBT_INTERIOR = 1, /* the link points into the middle of the blocks */
    DOUBT_WEAK = 2,     /* the chain has a weak reference, or one of a runtime's own */
    DOUBT_GARBAGE = 4,  /* the next collection may free the blocks */
};

/* The blocks of one cell that are held by the same link. */
struct holding {
    uint32_t cell, link;
    uint32_t other_root; /* a second root that holds them too, or NO_INDEX */
    uint32_t doubts;     /* enum doubt */
    uint64_t bytes, blocks;
};

struct process_holders {
    const struct process *process;
    bool at_exit;
    uint32_t cell_count;
    GArray *roots, *origins, *links, *holdings;
    /* All blocks, each followed by those that it retains: see struct dominators. `bytes_before` has
     * one more element, and `cells` has NO_INDEX for a root and for what may be garbage. */
    uint32_t count;
    uint32_t *cells, *ends;
    uint64_t *bytes_before;
};

struct holders {
    GPtrArray *processes; /* of struct process_holders: those that have a snapshot */
    bool explains;        /* the profile gets notes on how to read the chains */
};

/* Makes the loading of a profile with these options fill `holders`. The result points into that
 * profile. */
void holders_init(struct holders *holders, struct load_options *options);
void holders_deinit(struct holders *holders);

/* Returns the root, with its name, file and line. */
const struct root *holders_describe(const struct profile *profile,
                                    const struct process_holders *holders, uint32_t root);

static inline struct link *holders_link(const struct process_holders *holders, uint32_t index) {
    return &g_array_index(holders->links, struct link, index);
}

static inline struct root *holders_root(const struct process_holders *holders, uint32_t index) {
    return &g_array_index(holders->roots, struct root, index);
}

#endif
