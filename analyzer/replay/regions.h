/* Regions during a replay: which are wanted, how often each is entered, and whether an event
 * belongs to the one entry that the query names.
 *
 * That entry lasts from its begin to its end, and holds what happens in the region meanwhile, but
 * for threads that are in another entry of their own. */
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
    bool named; /* it is wanted, and the one around it is not */
};

struct regions {
    struct region_state *all; /* by context, with one more for unknown ids */
    uint32_t count, thread_count;
    uint64_t first_stamp;  /* before which none that is wanted was entered */
    uint64_t seen, chosen; /* entries of the named ones; the one that is wanted, or 0 for all */
    uint64_t *others, all_others; /* the other entries that are open: by thread, and in all */
    uint32_t chosen_thread, chosen_context;
    bool is_open, overlapped;
    bool takes_all_threads; /* the chosen entry holds all that happens while it is open */
    bool was_paused;        /* inside an entry that is wanted */
    bool misses_begins;     /* as after a pause or a fork */
};

void regions_init(struct regions *regions, const struct trace *trace, const struct catalog *catalog,
                  const struct filters *filter, uint64_t chosen);
void regions_deinit(struct regions *regions);

static inline struct region_state *regions_at(const struct regions *regions, uint32_t context) {
    return &regions->all[MIN(context, regions->count)];
}

void regions_play_mark(struct regions *regions, const struct event *event);

bool regions_include_slowly(struct regions *regions, const struct event *event);

/* For an event that is not included: whether another thread made it, outside the region, while the
 * chosen entry was open. */
static inline bool regions_is_bystander(const struct regions *regions, const struct event *event) {
    return regions->is_open && event->thread != regions->chosen_thread &&
           !regions_at(regions, event->contexts[CONTEXT_REGION])->wanted;
}

/* Once for each allocation or sample. */
static inline bool regions_include(struct regions *regions, const struct event *event) {
    const struct region_state *region = regions_at(regions, event->contexts[CONTEXT_REGION]);
    return G_UNLIKELY(regions->chosen || (region->path && !region->open))
               ? regions_include_slowly(regions, event)
               : region->wanted;
}

#endif
