/* Runs an event reader on another core, which unpacks, decodes and merges while this one replays.
 * It gives the very batches that the reader would. */
#ifndef ANALYZER_TRACE_COURIER_H
#define ANALYZER_TRACE_COURIER_H

#include "trace/events.h"

struct courier;

/* Returns NULL if that would not save time. Otherwise the caller must read all events through the
 * courier, must not change them, and must leave the reader and its trace alone meanwhile. */
struct courier *courier_new(struct event_reader *reader);

/* Call this only once courier_next has returned 0. */
void courier_free(struct courier *courier);

/* As event_reader_next and event_reader_progress. */
size_t courier_next(struct courier *courier, const struct event *events[EVENT_BATCH]);
double courier_progress(const struct courier *courier);

#endif
