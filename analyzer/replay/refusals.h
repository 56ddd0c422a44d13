/* Tells which queries need the events that were folded into a checkpoint. */
#ifndef ANALYZER_REPLAY_REFUSALS_H
#define ANALYZER_REPLAY_REFUSALS_H

#include "replay/playback.h"

/* What reading a checkpoint for one query has found. */
struct checkpoint_contents {
    bool is_whole;        /* the query takes the folded events' figures */
    bool has_other_heaps; /* the heaps that the query wants are not those that have cells */
    bool lacks_sizes;     /* some cell holds blocks of any size */
    GHashTable *threads;  /* the set of those that have cells */
};

/* Returns the text for `refusal` in struct folded, or NULL if the query can be answered. */
const char *refusal_for(const struct playback *playback, const struct trace *trace,
                        const struct checkpoint_contents *contents);

#endif
