/* Holds one running program's trace within the size that --keep gave it: decides how many slabs
 * the program may use, and folds the oldest events when it nears that. */
#ifndef ANALYZER_CLI_FOLDING_H
#define ANALYZER_CLI_FOLDING_H

#include "trace/rewriter.h"

struct folding {
    struct rewriter *rewriter;
    uint64_t least_allowance; /* raised while nothing can be folded, as behind a snapshot */
    uint64_t barren_end;      /* the log's end when a fold last found nothing to do */
    uint64_t ripe_end;        /* what the log has before this offset is old enough to be folded */
    uint64_t seen_end;        /* the log's end at the next, which is a monotonic time */
    int64_t seen_us;
    bool has_complained;
};

enum folding_outcome { FOLDING_IDLE, FOLDING_BUSY, FOLDING_FAILED };

/* Makes one fold, if one is due. A fold is short, since the program may be waiting for it. */
enum folding_outcome folding_step(struct folding *folding, GError **error);

#endif
