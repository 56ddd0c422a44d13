#include "trace/courier.h"

#include "base/resources.h"

enum { FEWEST_BYTES = 2 << 20, PARCELS = 3, PARCEL_BATCHES = 256 };

/* All that a plain event outside any context has. Memory moves slowly between cores, and this is
 * less than a third of a struct event. */
struct brief {
    uint64_t stamp, address;
    uint32_t size, node, thread;
    bool is_free, resized;
    bool is_whole; /* the event did not fit, and is the next of the parcel's whole ones */
};

struct parcel {
    size_t batches;
    double progress;
    uint8_t counts[PARCEL_BATCHES]; /* a 0 ends the trace */
    struct brief briefs[PARCEL_BATCHES * EVENT_BATCH];
    struct event wholes[PARCEL_BATCHES * EVENT_BATCH];
};

struct courier {
    struct event_reader *reader;
    GThread *thread;
    GAsyncQueue *full, *empty; /* of struct parcel */
    /* The rest belongs to the thread that replays. */
    struct parcel *parcel;
    size_t batch;
    const struct brief *brief;
    const struct event *whole;
    struct event unpacked[EVENT_BATCH]; /* only the members that a brief has ever change */
};

/* Several traces may be replayed at once, and each courier occupies two cores. */
static gint couriers;

/* Returns false if the trace has ended in this parcel. */
static bool pack(struct event_reader *reader, struct parcel *parcel) {
    struct brief *brief = parcel->briefs;
    struct event *whole = parcel->wholes;
    size_t count = 1;
    for (parcel->batches = 0; count && parcel->batches < PARCEL_BATCHES; parcel->batches++) {
        const struct event *events[EVENT_BATCH];
        count = event_reader_next(reader, events);
        parcel->counts[parcel->batches] = (uint8_t)count;
        for (size_t i = 0; i < count; i++) {
            const struct event *event = events[i];
            bool is_whole = !event->is_plain || event->size > UINT32_MAX ||
                            event->contexts[CONTEXT_REGION] || event->contexts[CONTEXT_JOB];
            *brief++ =
                (struct brief){event->stamp,  event->address, (uint32_t)event->size, event->node,
                               event->thread, event->is_free, event->resized,        is_whole};
            if (is_whole)
                *whole++ = *event;
        }
    }
    parcel->progress = event_reader_progress(reader);
    return count;
}

static gpointer pack_all(gpointer argument) {
    const struct courier *courier = argument;
    for (bool has_more = true; has_more;) {
        struct parcel *parcel = g_async_queue_pop(courier->empty);
        has_more = pack(courier->reader, parcel);
        g_async_queue_push(courier->full, parcel);
    }
    return NULL;
}

struct courier *courier_new(struct event_reader *reader) {
    if (event_reader_bytes(reader) < FEWEST_BYTES || !resources_have_spare_core())
        return NULL;
    struct courier *courier = g_new(struct courier, 1);
    *courier = (struct courier){reader, NULL, g_async_queue_new_full(g_free),
                                g_async_queue_new_full(g_free)};
    for (size_t i = 0; i < EVENT_BATCH; i++)
        courier->unpacked[i] = (struct event){.phase = PHASE_PROGRAM, .is_plain = true};
    for (int i = 0; i < PARCELS; i++)
        g_async_queue_push(courier->empty, g_new(struct parcel, 1));
    if ((guint)g_atomic_int_add(&couriers, 1) < g_get_num_processors() / 2)
        courier->thread = g_thread_try_new("decoding", pack_all, courier, NULL);
    if (!courier->thread)
        g_clear_pointer(&courier, courier_free);
    return courier;
}

void courier_free(struct courier *courier) {
    if (courier->thread)
        g_thread_join(courier->thread);
    g_atomic_int_add(&couriers, -1);
    g_async_queue_unref(courier->full);
    g_async_queue_unref(courier->empty);
    g_free(courier->parcel);
    g_free(courier);
}

static void take_parcel(struct courier *courier) {
    if (courier->parcel)
        g_async_queue_push(courier->empty, courier->parcel);
    courier->parcel = g_async_queue_pop(courier->full);
    courier->batch = 0;
    courier->brief = courier->parcel->briefs;
    courier->whole = courier->parcel->wholes;
}

size_t courier_next(struct courier *courier, const struct event *events[EVENT_BATCH]) {
    if (!courier->parcel || courier->batch == courier->parcel->batches)
        take_parcel(courier);
    size_t count = courier->parcel->counts[courier->batch++];
    const struct brief *brief = courier->brief;
    for (size_t i = 0; i < count; i++, brief++) {
        struct event *event = &courier->unpacked[i];
        __builtin_prefetch((const char *)brief + EVENT_BATCH * sizeof *brief);
        event->stamp = brief->stamp;
        event->address = brief->address;
        event->size = brief->size;
        event->node = brief->node;
        event->thread = brief->thread;
        event->is_free = brief->is_free;
        event->resized = brief->resized;
        events[i] = G_UNLIKELY(brief->is_whole) ? courier->whole++ : event;
    }
    courier->brief = brief;
    return count;
}

double courier_progress(const struct courier *courier) { return courier->parcel->progress; }
