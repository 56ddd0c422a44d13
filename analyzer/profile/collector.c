#include "profile/collector.h"

#include "profile/profile.h"

struct collector_work collector_work_in(const struct catalog *catalog,
                                        const struct filters *filter) {
    struct collector_work work = {0};
    for (guint i = 0; i < catalog->heaps->len; i++) {
        unsigned flags = g_array_index(catalog->heaps, struct heap, i).flags;
        work.is_followed |= flags & HEAP_COLLECTED && flags & HEAP_FREES_KNOWN;
    }
    uint64_t to = filter->has_to ? catalog_stamp_at(catalog, filter->to) : UINT64_MAX;
    for (guint i = 0; i < catalog->collections->len; i++) {
        struct collection each = g_array_index(catalog->collections, struct collection, i);
        if (each.stamp > to ||
            !filters_want_heap(filter, CATALOG_GET(catalog->heaps, struct heap, each.heap)))
            continue;
        work.collections += each.count;
        work.full_collections += each.full_count;
        work.pause_ns += each.pause_ns;
        work.last_seconds = catalog_seconds_at(catalog, each.stamp);
        work.ends_exactly = each.is_full && each.sees_old;
        work.spared_old = !each.sees_old;
    }
    return work;
}

struct collector_work profile_collector_work(const struct profile *profile) {
    struct collector_work sum = {0};
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct collector_work *work =
            &((const struct process *)profile->processes->pdata[i])->collector;
        sum.collections += work->collections;
        sum.full_collections += work->full_collections;
        sum.pause_ns += work->pause_ns;
        sum.last_seconds = MAX(sum.last_seconds, work->last_seconds);
        sum.spared_old |= work->spared_old;
    }
    return sum;
}

bool profile_depends_on_collector(const struct profile *profile, enum metric metric) {
    if (!profile->totals.is_collected || !metrics[metric].needs_frees)
        return false;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        if (process->collector.collections &&
            !(metric == METRIC_LEAKED && process->collector.ends_exactly))
            return true;
    }
    return false;
}

void profile_explain_survivors(struct profile *profile) {
    struct collector_work work = profile_collector_work(profile);
    if (!profile->totals.is_collected)
        return;
    if (!work.collections)
        profile_note(profile, "No collection ran, so no Julia object is known to be live or dead. "
                              "Call GC.gc() where you want to know.");
    else if (work.spared_old)
        profile_note(profile,
                     "The last collection was not a full one, so old objects that have "
                     "died still count as live. Call GC.gc() where you want exact figures.");
}
