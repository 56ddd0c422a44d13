/* Tells what kind of memory a pointer lies in, and so whether it is a root.
 *
 * Anonymous memory that is in no block, module or thread is the hard part. It is mostly an
 * allocator's free memory and records, whose pointers must not keep blocks alive. But it may be the
 * program's, if it was mapped by a raw system call or holds blocks that the trace lacks. */
#ifndef ANALYZER_GRAPH_PLACES_H
#define ANALYZER_GRAPH_PLACES_H

#include "graph/graph.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"

/* Ranges of addresses in the order of their starts, and the first that has not been passed. */
struct areas {
    GArray *all;
    guint next;
};

/* Places must be asked about in ascending order. */
struct places_reader {
    const struct snapshot *snapshot;
    struct areas named, locals, stacks, modules, strays;
    bool lacks_blocks;
};

struct root_place {
    enum root_kind kind;
    uint32_t owner;  /* as in struct root_edge */
    bool is_in_libc; /* in libc's data, where its allocator has its main arena */
    /* In the memory that glibc's allocator takes with brk. It is a root only if no block has ever
     * been there, since the program may call sbrk too. */
    bool is_in_break;
};

/* With `lacks_blocks`, the allocators' memory may hold live blocks that the census lacks, and so
 * all of it is taken for roots. */
void places_init(struct places_reader *places, const struct snapshot *snapshot,
                 const struct catalog *catalog, bool lacks_blocks);
void places_deinit(struct places_reader *places);

/* True if the place is a root even if it lies in a block: it has a name, or is a thread's. */
bool places_find_owned(struct places_reader *places, uint64_t place, struct root_place *root);

/* True if the place, which is not owned and lies in no block, is a root. */
bool places_find_other(struct places_reader *places, uint64_t place, struct root_place *root);

/* True if glibc's own allocator served malloc in the program that was running at the stamp. */
bool places_malloc_is_glibc(const struct catalog *catalog, uint64_t stamp);

#endif
