/* A trace's events, all threads merged into the order in which they happened. Only the segments
 * that overlap in time are in memory at once. */
#ifndef ANALYZER_EVENTS_H
#define ANALYZER_EVENTS_H

#include "trace/trace.h"

struct event {
    uint64_t stamp, address;
    uint64_t size; /* of an allocation, or of the range that a free releases */
    uint64_t alignment, usable, padding, offset;
    uint32_t node, thread, heap, type;
    uint32_t argument; /* if it is not 0, the block is only passed to a kernel */
    uint32_t contexts[CONTEXT_KINDS];
    uint64_t sample; /* if it is not 0, see TAG_SAMPLE */
    uint8_t mark;    /* if it is not 0, see TAG_MARK */
    uint8_t phase;   /* enum trace_phase */
    bool is_free, frees_all, moved, superseded;
};

struct event_reader;

/* Segments that end before `from` are passed over. */
struct event_reader *event_reader_new(struct trace *trace, uint64_t from);
void event_reader_free(struct event_reader *reader);

/* Fills `events` with up to `capacity`, and returns how many; 0 at the end. */
size_t event_reader_next(struct event_reader *reader, struct event *events, size_t capacity);

/* From 0 to 1. */
double event_reader_progress(const struct event_reader *reader);

#endif
