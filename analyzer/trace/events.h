/* Reads a trace's events, with all threads merged into the order in which they happened. Only the
 * segments that overlap in time are in memory at once. */
#ifndef ANALYZER_TRACE_EVENTS_H
#define ANALYZER_TRACE_EVENTS_H

#include "trace/bookmark.h"

struct event_reader;

/* Segments that end before `from` are passed over. */
struct event_reader *event_reader_new(struct trace *trace, uint64_t from);

/* Reads the events that come after the bookmark and whose stamps are at most `until`. The bookmark
 * is right again once the reader has given all of those. */
struct event_reader *event_reader_resume(struct trace *trace, struct bookmark *bookmark,
                                         uint64_t until);

void event_reader_free(struct event_reader *reader);

enum { EVENT_BATCH = 96 };

/* Fills `events`, and returns their number, which is 0 at the end. They last until the next
 * call. */
size_t event_reader_next(struct event_reader *reader, const struct event *events[EVENT_BATCH]);

/* The unpacked size of what it reads; 0 if it moves a bookmark, which only its owner's thread may
 * do. */
uint64_t event_reader_bytes(const struct event_reader *reader);

/* From 0 to 1. */
double event_reader_progress(const struct event_reader *reader);

#endif
