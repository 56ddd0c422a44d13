/* A bookmark says how far each stream of events has been read, so that reading can go on later. It
 * may stand inside a segment, and holds when that segment moves from its ring to a chunk.
 *
 * The bytes in a ring can still change in two ways. An amendment may supersede the last event,
 * which the bookmark notices and counts as a surprise. And the last object may get its type late.
 * Such an object is read with a stand-in for its type, and the real one is reported afterwards. */
#ifndef ANALYZER_TRACE_BOOKMARK_H
#define ANALYZER_TRACE_BOOKMARK_H

#include "trace/decoder.h"

/* Stand-ins are numbered from here, above the ids of all real types. */
enum { FIRST_STAND_IN = TRACE_MAX_ID };

struct stream_place {
    uint32_t stream, sequence; /* the first segment that has not been read to its end */
    uint32_t events;           /* how many of its events have been read */
    uint32_t fingerprint;      /* of the last of those */
    uint32_t thread;           /* of the last segment that was read */
    /* 1 + the index of the event that was read with a stand-in, or 0; and that stand-in. */
    uint32_t awaiting, stand_in;
    uint32_t types; /* the sum of the other events' types, which tells if one has changed */
};

struct settled_type {
    uint32_t stand_in, type;
};

struct event_order {
    uint64_t stamp;
    uint32_t stream;
};

struct bookmark {
    GHashTable *places; /* struct stream_place, by stream */
    /* The last event in the order of all: of those read so far, and before the current reader. */
    struct event_order last, last_before;
    uint64_t events;
    /* The events that came after later ones had been read, or that changed after being read. */
    uint64_t surprises;
    bool is_final;      /* nothing will be read after this, so types are taken as they are */
    uint32_t stand_ins; /* how many have been given out */
    GArray *settled;    /* of struct settled_type, for the bookmark's owner to take */
};

void bookmark_init(struct bookmark *bookmark);
void bookmark_deinit(struct bookmark *bookmark);

/* Returns the stream's place, which is at its start if the stream is new. */
struct stream_place *bookmark_place(struct bookmark *bookmark, uint32_t stream);

/* True if the segment has been read to its end. */
bool bookmark_is_past(const struct bookmark *bookmark, const struct trace_chunk *chunk);

/* True if the segment has to be opened to read the events up to the stamp `until`. */
bool bookmark_needs(const struct bookmark *bookmark, const struct segment *segment, uint64_t until);

/* What the end of a growing trace says. */
struct frontier {
    uint64_t latest; /* the greatest stamp */
    /* The earliest stamp, from `since` on, of a realloc that has not logged its free; or
     * UINT64_MAX. Another thread may have got that block already. */
    uint64_t resizing;
};

struct frontier frontier_of(const struct trace *trace, uint64_t since);

/* ---- For trace/events.c ---- */

/* The reading of one segment, which moves the bookmark along. */
struct segment_pass {
    struct bookmark *bookmark;
    const struct segment *segment;
    struct decoder *decoder;
    uint32_t events, fingerprint, awaiting, stand_in, types; /* as in struct stream_place */
    uint32_t last_untyped; /* 1 + the index of the event whose type may still come, or 0 */
    bool is_stopped;
};

/* Passes over the events that were read before. */
void segment_pass_init(struct segment_pass *pass, struct bookmark *bookmark,
                       const struct segment *segment, struct decoder *decoder);

/* As decoder_read, but it ends before the first event after the stamp `until`. */
size_t segment_pass_read(struct segment_pass *pass, struct event *events, size_t capacity,
                         uint64_t until);

#endif
