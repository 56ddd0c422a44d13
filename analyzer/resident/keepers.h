/* What is known of how allocators lay their blocks out. A keeper is the allocator whose pages a
 * block lies in, which its heap does not always tell: a big Julia array lies in malloc's pages. */
#ifndef ANALYZER_RESIDENT_KEEPERS_H
#define ANALYZER_RESIDENT_KEEPERS_H

#include "resident/areas.h"

enum keeper {
    KEEPER_OTHER,
    KEEPER_GLIBC,
    KEEPER_JEMALLOC,
    KEEPER_MIMALLOC,
    KEEPER_TCMALLOC,
    KEEPER_PYTHON,
    KEEPER_FREE_THREADED, /* the mimalloc inside a free-threaded Python */
    KEEPER_JULIA,
    KEEPER_COUNT
};

/* Returns the keeper for the name of a heap, or for the path of a library that serves malloc. */
enum keeper keeper_named(const char *name);

/* True if the size and the address are those of a block to which glibc gave a mapping of its own.
 * A block in an arena may look the same by chance. */
bool glibc_may_have_mapped(struct area block, uint64_t page_size);

struct placement {
    struct area taken; /* the block with its header and its rounding */
    struct area held;  /* what the keeper does not give back while the block lives */
};

/* `around` is the stretch of the keeper's memory that the block lies in, or NULL if it has its
 * pages to itself. Of a keeper whose size classes are not known, `taken` is the block alone. */
struct placement keeper_place(enum keeper keeper, struct area block, const struct area *around,
                              uint64_t page_size);

#endif
