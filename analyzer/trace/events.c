#include "trace/events.h"

#include "trace/cursor.h"

enum { MOST_OPEN_MIB = 2048 };

/* A segment that is being read. Its cursor stands at an event, whose stamp is `stamp`. */
struct source {
    const struct segment *segment;
    GBytes *bytes;
    struct cursor cursor;
    uint64_t stamp, address;
    uint32_t contexts[CONTEXT_KINDS];
    uint8_t phase;
};

struct event_reader {
    struct trace *trace;
    GPtrArray *segments; /* by first stamp */
    guint opened;
    uint64_t open_bytes;
    GArray *sources; /* a binary heap, earliest first */
};

static bool precedes(uint64_t stamp, const struct segment *segment, uint64_t other_stamp,
                     const struct segment *other) {
    /* The index is sorted by stream and sequence, so addresses settle a tie. */
    return stamp != other_stamp ? stamp < other_stamp : segment < other;
}

static int compare_first_stamps(gconstpointer left, gconstpointer right) {
    const struct segment *a = *(const struct segment *const *)left;
    const struct segment *b = *(const struct segment *const *)right;
    return precedes(b->chunk.first_stamp, b, a->chunk.first_stamp, a) -
           precedes(a->chunk.first_stamp, a, b->chunk.first_stamp, b);
}

static bool source_precedes(const struct source *a, const struct source *b) {
    return precedes(a->stamp, a->segment, b->stamp, b->segment);
}

static void swap_sources(struct source *a, struct source *b) {
    struct source held = *a;
    *a = *b;
    *b = held;
}

static void sift_down(struct source *heap, size_t count) {
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && source_precedes(&heap[child + 1], &heap[child]);
        if (!source_precedes(&heap[child], &heap[at]))
            break;
        swap_sources(&heap[at], &heap[child]);
    }
}

static void sift_up(struct source *heap, size_t at) {
    for (; at > 0 && source_precedes(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
        swap_sources(&heap[at], &heap[(at - 1) / 2]);
}

static inline bool is_event(uint8_t tag) {
    return tag >= TAG_ALLOCATION || (tag >= TAG_FREE && tag < TAG_FIRST_ATTRIBUTE);
}

static void read_tagged(struct source *source, uint8_t tag, struct event *event) {
    uint64_t value = cursor_varint(&source->cursor);
    switch (tag) {
    case TAG_HEAP:
        event->heap = (uint32_t)value;
        break;
    case TAG_ALIGNMENT:
        event->alignment = value;
        break;
    case TAG_USABLE:
        event->usable = value;
        break;
    case TAG_PADDING:
        event->padding = value;
        break;
    case TAG_OFFSET:
        event->offset = value;
        break;
    case TAG_ARGUMENT:
        event->argument = (uint32_t)value;
        break;
    case TAG_SAMPLE:
        event->sample = value;
        break;
    case TAG_MARK:
        event->mark = (uint8_t)value;
        break;
    case TAG_ALL:
        event->frees_all = value;
        break;
    case TAG_REGION:
    case TAG_JOB:
        source->contexts[tag == TAG_JOB ? CONTEXT_JOB : CONTEXT_REGION] = (uint32_t)value;
        break;
    case TAG_LENGTH:
        event->size = value;
        break;
    case TAG_TYPE:
        event->type = (uint32_t)value;
        break;
    case TAG_SUPERSEDED:
        event->superseded = value;
        break;
    case TAG_MOVED:
        event->moved = value;
        break;
    case TAG_TICKS:
        source->stamp += value;
        break;
    case TAG_PHASE:
        source->phase = value < PHASE_COUNT ? (uint8_t)value : PHASE_PROGRAM;
        break;
    default:
        break;
    }
}

/* Reads up to the next event: the attributes of the one before, and changes of state. */
static inline void advance(struct source *source, struct event *previous) {
    struct cursor *cursor = &source->cursor;
    while (cursor->at < cursor->end && !is_event(*cursor->at)) {
        uint8_t tag = *cursor->at++;
        if (tag > TAG_TICKS_MAX)
            read_tagged(source, tag, previous);
        else if (tag)
            source->stamp += tag;
        else
            cursor_fail(cursor);
    }
}

static inline void read_event(struct source *source, struct event *event) {
    struct cursor *cursor = &source->cursor;
    unsigned tag = *cursor->at++;
    bool is_free = tag < TAG_ALLOCATION;
    unsigned aaa = (is_free ? tag : tag >> 4) & 7, ss = tag >> 2 & 3, kk = tag & 3;
    if (G_UNLIKELY(aaa == ADDRESS_WHOLE)) {
        source->address = cursor_fixed(cursor, 8);
    } else {
        uint64_t zigzag = cursor_fixed(cursor, aaa);
        source->address += (zigzag >> 1 ^ -(zigzag & 1)) << ADDRESS_UNIT_BITS;
    }
    *event = (struct event){.stamp = source->stamp,
                            .address = source->address,
                            .thread = source->segment->chunk.thread,
                            .contexts = {source->contexts[0], source->contexts[1]},
                            .phase = source->phase,
                            .is_free = is_free};
    if (!is_free) {
        event->size = cursor_fixed(cursor, ss == SIZE_WHOLE ? 8 : ss + 1);
        event->node = (uint32_t)cursor_fixed(cursor, kk + 1);
    }
}

static void source_deinit(struct event_reader *reader, struct source *source) {
    if (source->cursor.failed)
        trace_count_damage(reader->trace, source->segment->offset);
    reader->open_bytes -= g_bytes_get_size(source->bytes);
    g_bytes_unref(source->bytes);
}

static void open_segment(struct event_reader *reader, const struct segment *segment) {
    /* Only those of threads that ran at one time overlap. */
    if (reader->open_bytes > (uint64_t)MOST_OPEN_MIB << 20)
        return trace_count_damage(reader->trace, segment->offset);
    struct source source = {.segment = segment,
                            .bytes = trace_load(reader->trace, segment),
                            .stamp = segment->chunk.first_stamp};
    if (!source.bytes)
        return;
    reader->open_bytes += g_bytes_get_size(source.bytes);
    source.cursor =
        cursor_over(g_bytes_get_data(source.bytes, NULL), g_bytes_get_size(source.bytes));
    advance(&source, &(struct event){0});
    if (!cursor_left(&source.cursor)) {
        source_deinit(reader, &source);
        return;
    }
    g_array_append_val(reader->sources, source);
    sift_up((struct source *)reader->sources->data, reader->sources->len - 1);
}

/* Opens each segment that may hold the next event. Returns the source of that event, if any. */
static inline struct source *earliest_source(struct event_reader *reader) {
    for (;;) {
        struct source *first = reader->sources->len ? (struct source *)reader->sources->data : NULL;
        if (reader->opened == reader->segments->len)
            return first;
        const struct segment *next = reader->segments->pdata[reader->opened];
        if (first && precedes(first->stamp, first->segment, next->chunk.first_stamp, next))
            return first;
        reader->opened++;
        open_segment(reader, next);
    }
}

size_t event_reader_next(struct event_reader *reader, struct event *events, size_t capacity) {
    size_t count = 0;
    for (struct source *source; count < capacity && (source = earliest_source(reader));) {
        read_event(source, &events[count]);
        bool whole = !source->cursor.failed;
        advance(source, &events[count]);
        count += whole && !events[count].superseded;
        if (G_UNLIKELY(!cursor_left(&source->cursor))) {
            source_deinit(reader, source);
            g_array_remove_index_fast(reader->sources, 0);
        }
        sift_down((struct source *)reader->sources->data, reader->sources->len);
    }
    return count;
}

double event_reader_progress(const struct event_reader *reader) {
    return reader->segments->len ? (double)reader->opened / reader->segments->len : 1;
}

struct event_reader *event_reader_new(struct trace *trace, uint64_t from) {
    struct event_reader *reader = g_new(struct event_reader, 1);
    *reader = (struct event_reader){.trace = trace,
                                    .segments = g_ptr_array_new(),
                                    .sources = g_array_new(false, false, sizeof(struct source))};
    for (guint i = 0; i < trace->event_segments->len; i++) {
        struct segment *segment = &g_array_index(trace->event_segments, struct segment, i);
        if (segment->ring || segment->chunk.last_stamp >= from)
            g_ptr_array_add(reader->segments, segment);
    }
    g_ptr_array_sort(reader->segments, compare_first_stamps);
    return reader;
}

void event_reader_free(struct event_reader *reader) {
    for (guint i = 0; i < reader->sources->len; i++)
        source_deinit(reader, &g_array_index(reader->sources, struct source, i));
    g_array_unref(reader->sources);
    g_ptr_array_unref(reader->segments);
    g_free(reader);
}
