#include "trace/events.h"

enum { MOST_OPEN_MIB = 2048 };

/* A segment that is being read, with its next batch of decoded events. */
struct feed {
    const struct event *next, *end;
    GBytes *bytes;
    struct decoder decoder;
    struct segment_pass pass; /* only with a bookmark */
    struct event events[EVENT_BATCH];
};

/* An event's place in the order of all events. */
struct turn {
    uint64_t stamp;
    const struct segment *segment;
    struct feed *feed;
};

struct event_reader {
    struct trace *trace;
    GPtrArray *segments; /* by first stamp */
    guint opened;
    struct turn unopened; /* no event of the segments from `opened` on comes before this */
    uint64_t open_bytes;
    GArray *turns;             /* of each feed's next event: a binary heap, earliest first */
    struct bookmark *bookmark; /* or NULL */
    uint64_t until;
};

/* The segments' array is sorted by stream and sequence, so their addresses settle a tie. */
HOT bool precedes(const struct turn *a, const struct turn *b) {
    return a->stamp != b->stamp ? a->stamp < b->stamp : a->segment < b->segment;
}

static struct turn first_turn(const struct segment *segment) {
    return (struct turn){segment->chunk.first_stamp, segment};
}

static int compare_first_turns(gconstpointer left, gconstpointer right) {
    struct turn a = first_turn(*(const struct segment *const *)left);
    struct turn b = first_turn(*(const struct segment *const *)right);
    return precedes(&b, &a) - precedes(&a, &b);
}

/* Puts `turn` in the place `at`, and then where it belongs below that. */
HOT void sift_down(struct turn *heap, size_t count, size_t at, struct turn turn) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &turn))
            break;
        heap[at] = heap[child];
    }
    heap[at] = turn;
}

static void sift_up(struct turn *heap, size_t at) {
    struct turn turn = heap[at];
    for (; at > 0 && precedes(&turn, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = turn;
}

static void close_feed(struct event_reader *reader, const struct turn *turn) {
    if (turn->feed->decoder.cursor.failed)
        trace_count_damage(reader->trace, turn->segment->offset);
    reader->open_bytes -= sizeof *turn->feed + g_bytes_get_size(turn->feed->bytes);
    g_bytes_unref(turn->feed->bytes);
    g_free(turn->feed);
}

/* Decodes the feed's next batch. If no event is left, it closes the feed and returns false. */
static bool refill(struct event_reader *reader, struct turn *turn) {
    struct feed *feed = turn->feed;
    feed->next = feed->events;
    feed->end = feed->events +
                (G_UNLIKELY(reader->bookmark)
                     ? segment_pass_read(&feed->pass, feed->events, EVENT_BATCH, reader->until)
                     : decoder_read(&feed->decoder, feed->events, EVENT_BATCH));
    if (feed->next == feed->end) {
        close_feed(reader, turn);
        return false;
    }
    turn->stamp = feed->next->stamp;
    return true;
}

static void open_segment(struct event_reader *reader, const struct segment *segment) {
    /* Only the segments of threads that ran at the same time are open together, so more than this
     * is damage. */
    if (reader->open_bytes > (uint64_t)MOST_OPEN_MIB << 20)
        return trace_count_damage(reader->trace, segment->offset);
    GBytes *bytes = trace_load(reader->trace, segment);
    if (!bytes)
        return;
    struct turn turn = {.segment = segment, .feed = g_new(struct feed, 1)};
    turn.feed->bytes = bytes;
    reader->open_bytes += sizeof *turn.feed + g_bytes_get_size(bytes);
    decoder_init(&turn.feed->decoder, segment, bytes);
    if (reader->bookmark)
        segment_pass_init(&turn.feed->pass, reader->bookmark, segment, &turn.feed->decoder);
    if (!refill(reader, &turn))
        return;
    g_array_append_val(reader->turns, turn);
    sift_up((struct turn *)reader->turns->data, reader->turns->len - 1);
}

/* Refills and opens feeds until the first turn, if any is left, is that of the next event. */
static void prepare(struct event_reader *reader) {
    GArray *turns = reader->turns;
    struct turn turn = turns->len ? g_array_index(turns, struct turn, 0) : (struct turn){0};
    if (turn.feed && turn.feed->next == turn.feed->end) {
        if (!refill(reader, &turn)) {
            turn = g_array_index(turns, struct turn, turns->len - 1);
            g_array_set_size(turns, turns->len - 1);
        }
        sift_down((struct turn *)turns->data, turns->len, 0, turn);
    }
    for (; reader->opened < reader->segments->len; reader->opened++) {
        reader->unopened = first_turn(reader->segments->pdata[reader->opened]);
        if (turns->len && precedes((struct turn *)turns->data, &reader->unopened))
            return;
        open_segment(reader, reader->unopened.segment);
    }
    reader->unopened = (struct turn){UINT64_MAX};
}

/* Returns the stamp before which only two feeds have events: those of turn 0 and of its child
 * `second`. */
static uint64_t third_stamp(const struct event_reader *reader, size_t second) {
    const size_t others[] = {3 - second, 2 * second + 1, 2 * second + 2};
    uint64_t stamp = reader->unopened.stamp;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i] < reader->turns->len)
            stamp = MIN(stamp, g_array_index(reader->turns, struct turn, others[i]).stamp);
    return stamp;
}

/* Merges two threads that ran side by side, with no branch to mispredict. Afterwards the first turn
 * is that of a feed that has run out, or else the earliest. */
static size_t merge_two(struct turn *heap, size_t feeds, size_t second,
                        const struct event **events) {
    bool swaps = heap[second].segment < heap[0].segment;
    struct turn turns[] = {heap[swaps ? second : 0], heap[swaps ? 0 : second]};
    const struct event *a = turns[0].feed->next, *a_end = turns[0].feed->end;
    const struct event *b = turns[1].feed->next, *b_end = turns[1].feed->end;
    size_t count = 0;
    while (count < EVENT_BATCH && a < a_end && b < b_end) {
        size_t takes_b = b->stamp < a->stamp;
        events[count++] = (const void *)((uintptr_t)a ^ (((uintptr_t)a ^ (uintptr_t)b) & -takes_b));
        a += 1 - takes_b;
        b += takes_b;
    }
    turns[0].feed->next = a;
    turns[1].feed->next = b;
    turns[0].stamp = a < a_end ? a->stamp : 0;
    turns[1].stamp = b < b_end ? b->stamp : 0;
    swaps = b == b_end || (a < a_end && b->stamp < a->stamp);
    heap[0] = turns[swaps];
    sift_down(heap, feeds, second, turns[!swaps]);
    return count;
}

size_t event_reader_next(struct event_reader *reader, const struct event *events[EVENT_BATCH]) {
    prepare(reader);
    struct turn *heap = (struct turn *)reader->turns->data;
    size_t count = 0, feeds = reader->turns->len;
    if (feeds == 1 &&
        precedes(&(struct turn){heap->feed->end[-1].stamp, heap->segment}, &reader->unopened)) {
        for (const struct event *each = heap->feed->next; each < heap->feed->end; each++)
            events[count++] = each;
        heap->feed->next = heap->feed->end;
        return count;
    }
    size_t second = feeds > 2 && precedes(&heap[2], &heap[1]) ? 2 : 1;
    if (feeds > 1 && heap->feed->end[-1].stamp < third_stamp(reader, second))
        return merge_two(heap, feeds, second, events);
    while (feeds && count < EVENT_BATCH && (!count || precedes(heap, &reader->unopened))) {
        struct turn turn = *heap;
        events[count++] = turn.feed->next++;
        if (turn.feed->next == turn.feed->end)
            break;
        turn.stamp = turn.feed->next->stamp;
        sift_down(heap, feeds, 0, turn);
    }
    return count;
}

uint64_t event_reader_bytes(const struct event_reader *reader) {
    uint64_t bytes = 0;
    for (guint i = 0; !reader->bookmark && i < reader->segments->len; i++)
        bytes += ((const struct segment *)reader->segments->pdata[i])->chunk.size;
    return bytes;
}

double event_reader_progress(const struct event_reader *reader) {
    return reader->segments->len ? (double)reader->opened / reader->segments->len : 1;
}

static struct event_reader *reader_new(struct trace *trace, uint64_t from,
                                       struct bookmark *bookmark, uint64_t until) {
    struct event_reader *reader = g_new(struct event_reader, 1);
    *reader = (struct event_reader){.trace = trace,
                                    .segments = g_ptr_array_new(),
                                    .turns = g_array_new(false, false, sizeof(struct turn)),
                                    .bookmark = bookmark,
                                    .until = until};
    for (guint i = 0; i < trace->event_segments->len; i++) {
        struct segment *segment = &g_array_index(trace->event_segments, struct segment, i);
        if (bookmark ? bookmark_needs(bookmark, segment, until)
                     : segment->ring || segment->chunk.last_stamp >= from)
            g_ptr_array_add(reader->segments, segment);
    }
    g_ptr_array_sort(reader->segments, compare_first_turns);
    return reader;
}

struct event_reader *event_reader_new(struct trace *trace, uint64_t from) {
    return reader_new(trace, from, NULL, UINT64_MAX);
}

struct event_reader *event_reader_resume(struct trace *trace, struct bookmark *bookmark,
                                         uint64_t until) {
    bookmark->is_final |= !trace->running && trace->header.ending != TRACE_REPLACED;
    bookmark->last_before = bookmark->last;
    return reader_new(trace, 0, bookmark, until);
}

void event_reader_free(struct event_reader *reader) {
    for (guint i = 0; i < reader->turns->len; i++)
        close_feed(reader, &g_array_index(reader->turns, struct turn, i));
    g_array_unref(reader->turns);
    g_ptr_array_unref(reader->segments);
    g_free(reader);
}
