/* The sizes of a group of blocks, from which causes such as growth are told. */
#ifndef ANALYZER_QUERY_SIZES_H
#define ANALYZER_QUERY_SIZES_H

#include <stdint.h>

struct sizes {
    uint64_t least, greatest; /* of one block, in bytes */
    /* The most bytes that the group's blocks held at one time. It is 0 if their frees were not
     * seen, and an estimate in a sample by bytes. */
    uint64_t most_live;
    /* How many of the blocks realloc made from a smaller block, and how many from one that was at
     * least as large. Both are 0 in a sample by bytes, and in traces that do not mark resizing. */
    uint64_t grown, shrunk;
    uint64_t replaced; /* how many of the blocks realloc later took; 0 in the same cases */
};

#endif
