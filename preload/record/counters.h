/* A runtime's own count of its allocations. The tracer writes that count into the trace at the ends
 * of the run and of each measurement, and the analyzer compares it with the events. */
#ifndef PRELOAD_COUNTERS_H
#define PRELOAD_COUNTERS_H

#include "record/contexts.h"

struct counter {
    const char *heap; /* the name of the heap whose allocations it counts */
    /* Sets the number of allocations so far. False if the runtime is not counting now. */
    bool (*read)(uint64_t *allocations);
};

enum { MOST_COUNTERS = 4 };

/* One reading of every counter. */
struct readings {
    uint64_t allocations[MOST_COUNTERS];
    bool is_known[MOST_COUNTERS];
};

/* `allocations` is the counter's value now, from when on the tracer sees each allocation.
 * `is_counting` is false if the runtime keeps no count yet; then only measurements are audited. */
void counters_add(const struct counter *counter, bool is_counting, uint64_t allocations);

struct readings counters_read(void);

/* Records the end of a region, or with `region` NULL of the run; or the region's beginning. Other
 * threads may allocate at that moment, so it lies between two readings: `before`, and one that this
 * function takes. */
void counters_record(struct context *region, enum region_mark mark, const struct readings *before);

#endif
