#include "record/counters.h"

#include "store/catalog.h"

static const struct counter *counters[MOST_COUNTERS];
static size_t counter_count;

static void write_record(const struct counter *counter, uint32_t region, enum region_mark mark,
                         uint64_t before, uint64_t after) {
    CATALOG_ADD(RECORD_COUNTER, TEXT(counter->heap), NUMBER(region), NUMBER(mark), NUMBER(before),
                NUMBER(after));
}

void counters_add(const struct counter *counter, bool is_counting, uint64_t allocations) {
    size_t index = ADD(counter_count, 1) - 1;
    if (index >= MOST_COUNTERS)
        return;
    STORE(counters[index], counter);
    if (is_counting)
        write_record(counter, 0, MARK_BEGIN, allocations, allocations);
}

struct readings counters_read(void) {
    struct readings readings = {0};
    for (size_t i = 0; i < MOST_COUNTERS && LOAD(counters[i]); i++)
        readings.is_known[i] = counters[i]->read(&readings.allocations[i]);
    return readings;
}

void counters_record(struct context *region, enum region_mark mark, const struct readings *before) {
    struct readings after = counters_read();
    for (size_t i = 0; i < MOST_COUNTERS; i++)
        if (before->is_known[i] && after.is_known[i])
            write_record(counters[i], context_id(region), mark, before->allocations[i],
                         after.allocations[i]);
}
