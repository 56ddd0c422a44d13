/* Regions during a replay: which are wanted, how often each is entered, and whether an event
 * belongs to the one entry that the query names.
 *
 * That entry lasts from its begin to its end, and holds what happens in the region meanwhile, but
 * for threads that are in another entry of their own. */
#ifndef ANALYZER_REGIONS_H
#define ANALYZER_REGIONS_H

#include "profile/query.h"
#include "trace/catalog.h"
#include "trace/events.h"

struct region_state {
    const char *path; /* "outer/inner"; NULL if the context is no region */
    uint32_t parent;
    uint64_t entries, open;
    bool wanted;
    bool named; /* it is wanted, and the one around it is not */
};

struct regions {
    struct region_state *all; /* by context, with one more for unknown ids */
    uint32_t count, thread_count;
    uint64_t first_stamp;  /* before which none that is wanted was entered */
    uint64_t seen, chosen; /* entries of the named ones; the one that is wanted, or 0 for all */
    uint64_t *others, all_others; /* the other entries that are open: by thread, and in all */
    uint64_t bystanders; /* events of other threads, outside it, while the chosen was open */
    uint32_t chosen_thread;
    bool is_open, overlapped;
    bool misses_begins; /* as after a pause or a fork */
};

void regions_init(struct regions *regions, const struct trace *trace, const struct catalog *catalog,
                  const char *name, uint64_t chosen);
void regions_deinit(struct regions *regions);

static inline struct region_state *regions_at(const struct regions *regions, uint32_t context) {
    return &regions->all[MIN(context, regions->count)];
}

void regions_play_mark(struct regions *regions, const struct event *event);

bool regions_include_slowly(struct regions *regions, const struct event *event);

/* Once for each allocation or sample. */
static inline bool regions_include(struct regions *regions, const struct event *event) {
    const struct region_state *region = regions_at(regions, event->contexts[CONTEXT_REGION]);
    return G_UNLIKELY(regions->chosen || (region->path && !region->open))
               ? regions_include_slowly(regions, event)
               : region->wanted;
}

#endif
