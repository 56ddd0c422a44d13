#include "live/intervals.h"

#include <math.h>
#include <poll.h>

#include "analyses/readings.h"
#include "live/tail.h"

/* Estimates are rounded before they are subtracted, so that the intervals add up. */
static void subtract(struct profile *profile, const struct reading *before) {
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        struct bucket bucket = g_array_index(profile->buckets, struct bucket, i);
        struct amounts then = reading_get(before, &bucket);
        struct counts *counts = &bucket.counts;
        counts->allocations = MAX(round(counts->allocations) - round(then.allocations), 0);
        counts->bytes = MAX(round(counts->bytes) - round(then.bytes), 0);
        if (counts->allocations || counts->bytes || counts->live_blocks)
            g_array_index(profile->buckets, struct bucket, remaining++) = bucket;
    }
    g_array_set_size(profile->buckets, remaining);
}

/* Plays up to `seconds`, as the events come. A signal or the programs' end cuts that short. */
static bool wait_for(struct tail *tail, double seconds, const volatile sig_atomic_t *signal,
                     GError **error) {
    const double longest_nap = 1, shortest_nap = 0.01;
    while (tail->is_written && tail->horizon < seconds && !*signal) {
        if (!tail_play(tail, seconds, error))
            return false;
        poll(NULL, 0, (int)ceil(1000 * CLAMP(seconds - tail->horizon, shortest_nap, longest_nap)));
        tail_read(tail);
    }
    return tail_play(tail, seconds, error);
}

static uint64_t unix_ns_at(const struct tail *tail, double seconds) {
    return tail->start_unix_ns + (uint64_t)llround(seconds * 1e9);
}

/* Replaces `*reading` by one of the present. Unless `write` is NULL, it gets what lies between. */
static bool close_interval(struct tail *tail, struct reading **reading, interval_writer *write,
                           GError **error) {
    struct profile *profile = tail_profile(tail, error);
    if (!profile)
        return false;
    struct reading *before = *reading;
    *reading = reading_new(profile, tail->seconds);
    subtract(profile, before);
    uint64_t start = unix_ns_at(tail, before->seconds);
    /* A duration of 0 would say that the counts are those of the whole run. */
    struct interval interval = {start, MAX(unix_ns_at(tail, tail->seconds) - start, 1)};
    bool is_written = !write || write(profile, tail->query, interval, error);
    reading_free(before);
    profile_free(profile);
    return is_written;
}

bool intervals_follow(char *const *traces, const struct query *query, double length,
                      interval_writer *write, const volatile sig_atomic_t *signal, GError **error) {
    double from = query->filter.from, to = query->filter.has_to ? query->filter.to : INFINITY;
    struct query whole = *query;
    whole.filter.from = whole.filter.to = 0;
    whole.filter.has_to = false;
    struct tail tail;
    struct reading *reading = reading_new(NULL, 0);
    bool is_sound = tail_init(&tail, traces, &whole, error);
    if (is_sound && from > 0)
        is_sound =
            wait_for(&tail, from, signal, error) && close_interval(&tail, &reading, NULL, error) &&
            (!tail.has_ended ||
             FAIL(error, "--from %g is after the trace's end, at %.3f s.", from, tail.seconds));
    for (uint64_t count = 1; is_sound && !tail.has_ended && tail.seconds < to && !*signal;
         count++) {
        double end = MIN(from + (double)count * length, to);
        if (end > tail.seconds)
            is_sound = wait_for(&tail, end, signal, error) &&
                       close_interval(&tail, &reading, write, error);
    }
    reading_free(reading);
    tail_deinit(&tail);
    return is_sound;
}
