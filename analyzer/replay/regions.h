/* Follows regions during a replay: which are wanted, how often each is entered, and whether an
 * event belongs to the chosen entry, which is the one that the query names. The chosen entry holds
 * all that happens in the region from its begin to its end, except on threads that are in another
 * entry of their own. */
#ifndef ANALYZER_REPLAY_REGIONS_H
#define ANALYZER_REPLAY_REGIONS_H

#include "query/query.h"
#include "trace/catalog.h"
#include "trace/events.h"

struct region_state {
    const char *path; /* "outer/inner"; NULL if the context is no region */
    uint32_t parent;
    uint64_t entry_count, open;
    bool wanted;
    bool named; /* the query names it: it is wanted, and the region around it is not */
};

struct regions {
    struct region_state *all; /* by context, with one more for unknown ids */
    uint32_t count, thread_count;
    uint64_t first_stamp; /* no wanted region was entered before this */
    /* `seen` counts the entries of named regions. `chosen` is the wanted one, or 0 for all. */
    uint64_t seen, chosen;
    uint64_t *others, all_others; /* open entries besides the chosen one: by thread, and in all */
    uint32_t chosen_thread, chosen_context;
    bool is_open, overlapped;
    bool takes_all_threads; /* the chosen entry holds all that happens while it is open */
    bool has_later_region;  /* the chosen entry has ended, and some region has begun since */
    /* Another thread allocated during the chosen entry, or after it and before any later region. */
    bool had_company;
    bool was_paused;    /* tracing was paused inside a wanted entry */
    bool misses_begins; /* the trace may lack a region's begin, as after a pause or a fork */
};

/* Makes the regions of the catalog as it is now, and takes over what `old` has counted. At first,
 * `old` is all zeros but for `chosen`. */
void regions_init_from(struct regions *regions, const struct regions *old,
                       const struct trace *trace, const struct catalog *catalog,
                       const struct filters *filter);
void regions_deinit(struct regions *regions);

static inline struct region_state *regions_at(const struct regions *regions, uint32_t context) {
    return &regions->all[MIN(context, regions->count)];
}

void regions_play_mark(struct regions *regions, const struct event *event);

bool regions_include_slowly(struct regions *regions, const struct event *event);

/* True if an excluded event was made by another thread, outside the region, while the chosen entry
 * was open. */
static inline bool regions_is_bystander(const struct regions *regions, const struct event *event) {
    return regions->is_open && event->thread != regions->chosen_thread &&
           !regions_at(regions, event->contexts[CONTEXT_REGION])->wanted;
}

/* True if the event passes the filter of regions. Call it exactly once for each allocation or CPU
 * sample, since it also opens an entry whose begin is missing. */
static inline bool regions_include(struct regions *regions, const struct event *event) {
    const struct region_state *region = regions_at(regions, event->contexts[CONTEXT_REGION]);
    return G_UNLIKELY(regions->chosen || (region->path && !region->open))
               ? regions_include_slowly(regions, event)
               : region->wanted;
}

#endif
