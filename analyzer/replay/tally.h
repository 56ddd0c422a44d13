/* What the replay counts of one cell's blocks as it goes. Loading turns a tally into struct
 * counts. */
#ifndef ANALYZER_REPLAY_TALLY_H
#define ANALYZER_REPLAY_TALLY_H

#include <stdbool.h>
#include <stdint.h>

#include "query/sizes.h"

/* The members mean what those of struct counts do. */
struct tally {
    uint64_t allocations, bytes, frees, temporary, peak_bytes;
    uint64_t live_bytes; /* now */
    struct sizes sizes;
    uint64_t rounding_bytes, live_rounding_bytes, padding_bytes, nanoseconds;
    bool frees_unknown, is_collected;
};

#endif
