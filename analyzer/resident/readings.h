/* Chooses among the readings of resident memory that the tracer takes while it records events. */
#ifndef ANALYZER_RESIDENT_READINGS_H
#define ANALYZER_RESIDENT_READINGS_H

#include "trace/catalog.h"

static inline uint64_t reading_bytes(const struct memory_usage *reading) {
    return MIN(reading->anonymous, INT64_MAX) + MIN(reading->file, INT64_MAX);
}

/* Returns the reading that best stands for the stamp, or NULL if the trace has none. */
const struct memory_usage *reading_at(struct trace *trace, const struct catalog *catalog,
                                      uint64_t stamp);

/* Returns the last of the greatest readings, or NULL. */
const struct memory_usage *reading_of_peak(const struct catalog *catalog);

#endif
