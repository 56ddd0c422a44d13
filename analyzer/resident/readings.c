#include "resident/readings.h"

#include "trace/events.h"

/* Returns the stamp of the first event after `stamp`, or UINT64_MAX. */
static uint64_t next_event(struct trace *trace, uint64_t stamp) {
    struct event_reader *reader = event_reader_new(trace, stamp);
    const struct event *events[EVENT_BATCH];
    uint64_t next = UINT64_MAX;
    for (size_t count; next == UINT64_MAX && (count = event_reader_next(reader, events));)
        for (size_t i = 0; i < count; i++)
            next = events[i]->stamp > stamp ? MIN(next, events[i]->stamp) : next;
    event_reader_free(reader);
    return next;
}

const struct memory_usage *reading_at(struct trace *trace, const struct catalog *catalog,
                                      uint64_t stamp) {
    static const double time_to_read = 0.005;
    const struct memory_usage *readings = (const void *)catalog->memory->data;
    guint count = catalog->memory->len, after = 0;
    while (after < count && readings[after].stamp <= stamp)
        after++;
    if (!after || after == count)
        return count ? &readings[after - (after > 0)] : NULL;
    /* A reading that the very next event brought is of the same blocks as the stamp. The one before
     * may lack what the program did last before it fell silent, such as filling a new block. */
    bool is_next = catalog_seconds_at(catalog, readings[after].stamp) <=
                   catalog_seconds_at(catalog, next_event(trace, stamp)) + time_to_read;
    return &readings[after - !is_next];
}

const struct memory_usage *reading_of_peak(const struct catalog *catalog) {
    const struct memory_usage *peak = NULL;
    for (guint i = 0; i < catalog->memory->len; i++) {
        const struct memory_usage *reading =
            &g_array_index(catalog->memory, struct memory_usage, i);
        if (!peak || reading_bytes(reading) >= reading_bytes(peak))
            peak = reading;
    }
    return peak;
}
