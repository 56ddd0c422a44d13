/* What a garbage collector did in the heaps that a query asks about, up to the end of its window.
 */
#ifndef ANALYZER_PROFILE_COLLECTOR_H
#define ANALYZER_PROFILE_COLLECTOR_H

#include "query/query.h"
#include "trace/catalog.h"

struct collector_work {
    uint64_t collections, full_collections, pause_ns;
    double last_seconds; /* when the last collection began, after its process's start */
    bool is_followed;    /* the process has a collected heap whose deaths are known */
    bool ends_exactly;   /* the last collection was a full one that examined every object */
    bool spared_old;     /* the last collection could not find old objects dead */
};

struct profile;

struct collector_work collector_work_in(const struct catalog *catalog,
                                        const struct filters *filter);

/* The sum over the profile's processes. */
struct collector_work profile_collector_work(const struct profile *profile);

/* True if the metric's total depends on when the collector happened to run, and so may differ
 * between two runs of one program. */
bool profile_depends_on_collector(const struct profile *profile, enum metric metric);

/* For a profile that is judged by its leaks: adds a note if no collection, or no full one, came
 * last. */
void profile_explain_survivors(struct profile *profile);

#endif
