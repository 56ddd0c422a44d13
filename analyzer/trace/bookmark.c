#include "trace/bookmark.h"

enum { BATCH = 64 };

void bookmark_init(struct bookmark *bookmark) {
    *bookmark =
        (struct bookmark){.places = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .settled = g_array_new(false, false, sizeof(struct settled_type))};
}

void bookmark_deinit(struct bookmark *bookmark) {
    g_hash_table_unref(bookmark->places);
    g_array_unref(bookmark->settled);
}

static struct stream_place *find_place(const struct bookmark *bookmark, uint32_t stream) {
    return g_hash_table_lookup(bookmark->places, GUINT_TO_POINTER(stream));
}

struct stream_place *bookmark_place(struct bookmark *bookmark, uint32_t stream) {
    struct stream_place *place = find_place(bookmark, stream);
    if (!place) {
        place = g_memdup2(&(struct stream_place){stream}, sizeof *place);
        g_hash_table_insert(bookmark->places, GUINT_TO_POINTER(stream), place);
    }
    return place;
}

bool bookmark_is_past(const struct bookmark *bookmark, const struct trace_chunk *chunk) {
    const struct stream_place *place = find_place(bookmark, chunk->stream);
    return place && chunk->sequence < place->sequence;
}

bool bookmark_needs(const struct bookmark *bookmark, const struct segment *segment,
                    uint64_t until) {
    return segment->chunk.first_stamp <= until && !bookmark_is_past(bookmark, &segment->chunk);
}

struct ring_survey {
    uint64_t last_event, end; /* stamps */
    uint32_t last_untyped;
};

static struct ring_survey survey_ring(const struct segment *segment) {
    struct ring_survey survey = {segment->chunk.first_stamp};
    struct decoder decoder;
    struct event events[BATCH];
    decoder_init(&decoder, segment, segment->ring);
    for (size_t count, passed = 0; (count = decoder_read(&decoder, events, BATCH));
         passed += count) {
        for (size_t i = 0; i < count; i++)
            survey.last_untyped =
                events[i].has_type_slot ? (uint32_t)(passed + i + 1) : survey.last_untyped;
        survey.last_event = events[count - 1].stamp;
    }
    survey.end = decoder.blank.stamp;
    return survey;
}

/* realloc logs its stamp before the real call, so its ring ends in a stamp with no event. */
struct frontier frontier_of(const struct trace *trace, uint64_t since) {
    struct frontier frontier = {0, UINT64_MAX};
    for (guint i = 0; i < trace->event_segments->len; i++) {
        const struct segment *segment = &g_array_index(trace->event_segments, struct segment, i);
        if (!segment->ring) {
            frontier.latest = MAX(frontier.latest, segment->chunk.last_stamp);
            continue;
        }
        struct ring_survey survey = survey_ring(segment);
        frontier.latest = MAX(frontier.latest, survey.end);
        if (survey.end > survey.last_event && survey.end >= since)
            frontier.resizing = MIN(frontier.resizing, survey.end);
    }
    return frontier;
}

static uint32_t fingerprint_of(const struct event *event) {
    const uint64_t fields[] = {event->stamp, event->address, event->size, event->node, event->heap};
    return trace_checksum(fields, sizeof fields);
}

static bool precedes(struct event_order a, struct event_order b) {
    return a.stamp != b.stamp ? a.stamp < b.stamp : a.stream < b.stream;
}

static void settle(struct segment_pass *pass, uint32_t type) {
    struct settled_type settled = {pass->stand_in, type};
    g_array_append_val(pass->bookmark->settled, settled);
    pass->types += type;
    pass->awaiting = pass->stand_in = 0;
}

/* Returns false if the events are no longer those that were read. */
static bool skip_read_events(struct segment_pass *pass, uint32_t *types) {
    struct event events[BATCH];
    uint32_t fingerprint = 0, passed = 0;
    for (size_t count; passed < pass->events; passed += (uint32_t)count) {
        count = decoder_read(pass->decoder, events, MIN(pass->events - passed, BATCH));
        if (!count)
            return false;
        if (pass->awaiting > passed && pass->awaiting <= passed + count &&
            pass->awaiting != pass->last_untyped)
            settle(pass, events[pass->awaiting - passed - 1].type);
        for (size_t i = 0; i < count; i++)
            *types += passed + i + 1 == pass->awaiting || events[i].type >= FIRST_STAND_IN
                          ? 0
                          : events[i].type;
        fingerprint = fingerprint_of(&events[count - 1]);
    }
    return fingerprint == pass->fingerprint;
}

void segment_pass_init(struct segment_pass *pass, struct bookmark *bookmark,
                       const struct segment *segment, struct decoder *decoder) {
    struct stream_place *place = bookmark_place(bookmark, segment->chunk.stream);
    *pass = (struct segment_pass){bookmark, segment, decoder,
                                  .last_untyped = segment->ring && !bookmark->is_final
                                                      ? survey_ring(segment).last_untyped
                                                      : 0};
    if (place->sequence != segment->chunk.sequence || !place->events)
        return;
    pass->events = place->events;
    pass->fingerprint = place->fingerprint;
    pass->awaiting = place->awaiting;
    pass->stand_in = place->stand_in;
    pass->types = place->types;
    /* A copy of a decoder is sound once it is put back in the same place. */
    struct decoder at_start = *decoder;
    uint32_t types = 0;
    bool is_last_same = skip_read_events(pass, &types);
    bookmark->surprises += !is_last_same || types != pass->types;
    pass->types = types;
    if (is_last_same)
        return;
    /* The last event that was read has been superseded since, and so is no longer counted. */
    *decoder = at_start;
    pass->events--;
    pass->fingerprint = 0;
    struct event event;
    for (uint32_t i = 0; i < pass->events && decoder_read(decoder, &event, 1); i++)
        pass->fingerprint = fingerprint_of(&event);
}

static void leave_mark(const struct segment_pass *pass) {
    const struct trace_chunk *chunk = &pass->segment->chunk;
    struct stream_place *place = bookmark_place(pass->bookmark, chunk->stream);
    if (chunk->sequence < place->sequence)
        return;
    *place = (struct stream_place){chunk->stream, chunk->sequence + 1, .thread = chunk->thread};
    if (pass->is_stopped || pass->segment->ring)
        *place =
            (struct stream_place){chunk->stream, chunk->sequence, pass->events,   pass->fingerprint,
                                  chunk->thread, pass->awaiting,  pass->stand_in, pass->types};
}

size_t segment_pass_read(struct segment_pass *pass, struct event *events, size_t capacity,
                         uint64_t until) {
    struct bookmark *bookmark = pass->bookmark;
    uint32_t stream = pass->segment->chunk.stream;
    size_t count = pass->is_stopped ? 0 : decoder_read(pass->decoder, events, capacity);
    for (; count && events[count - 1].stamp > until; count--)
        pass->is_stopped = true;
    if (!count) {
        leave_mark(pass);
        return 0;
    }
    for (size_t i = 0; i < count && precedes((struct event_order){events[i].stamp, stream},
                                             bookmark->last_before);
         i++)
        bookmark->surprises++;
    if (pass->last_untyped > pass->events && pass->last_untyped <= pass->events + count) {
        pass->awaiting = pass->last_untyped;
        pass->stand_in = FIRST_STAND_IN + bookmark->stand_ins++ % FIRST_STAND_IN;
        events[pass->awaiting - pass->events - 1].type = pass->stand_in;
    }
    for (size_t i = 0; i < count; i++)
        pass->types += events[i].type < FIRST_STAND_IN ? events[i].type : 0;
    struct event_order last = {events[count - 1].stamp, stream};
    bookmark->last = precedes(bookmark->last, last) ? last : bookmark->last;
    bookmark->events += count;
    pass->events += (uint32_t)count;
    pass->fingerprint = fingerprint_of(&events[count - 1]);
    return count;
}
