#include "live/watch.h"

#include "views/terminal.h"

enum { MOST_LEVELS = 1024, MOST_READINGS = 10 };

/* Merges the levels that are close in time, so that about half of the room is free again. */
static void thin_out(GArray *levels) {
    struct level *all = (struct level *)levels->data;
    double step = (all[levels->len - 1].seconds - all[0].seconds) * 2 / MOST_LEVELS;
    guint last = 0;
    for (guint i = 1; i < levels->len; i++) {
        if (all[i].seconds - all[last].seconds > step) {
            all[++last] = all[i];
        } else {
            all[last].live = MAX(all[last].live, all[i].live);
            all[last].resident = MAX(all[last].resident, all[i].resident);
        }
    }
    g_array_set_size(levels, last + 1);
}

static void note_level(struct watch *watch) {
    struct level level = {watch->tail.seconds};
    tail_measure(&watch->tail, &level.live, &level.resident);
    if (watch->levels->len == MOST_LEVELS)
        thin_out(watch->levels);
    g_array_append_val(watch->levels, level);
}

/* Plays up to `seconds` in steps, each of which gives the chart a level. Stops early at the
 * monotonic time `deadline`, unless that is 0. */
static bool play(struct watch *watch, double seconds, gint64 deadline, GError **error) {
    enum { MOST_STEPS = 240 };
    const double shortest_step = 0.01;
    struct tail *tail = &watch->tail;
    double step =
        MAX((seconds - tail->seconds) / (watch->profile ? 10 : MOST_STEPS), shortest_step);
    if (deadline)
        step = MIN(step, 0.25);
    do {
        if (!tail_play(tail, MIN(tail->seconds + step, seconds), error))
            return false;
        note_level(watch);
        if (!watch->profile && tail->horizon > 0)
            terminal_progress("replaying", MIN(tail->seconds / tail->horizon, 1));
    } while (tail->seconds < seconds && (!deadline || g_get_monotonic_time() < deadline));
    return true;
}

/* Keeps one reading that is as old as the window, and a few later ones to succeed it. */
static void take_reading(struct watch *watch, const struct profile *profile) {
    GQueue *readings = &watch->readings;
    double now = watch->tail.seconds;
    const struct reading *latest = g_queue_peek_tail(readings);
    while (readings->length > 1 &&
           now - ((struct reading *)g_queue_peek_nth(readings, 1))->seconds >= watch->window)
        reading_free(g_queue_pop_head(readings));
    if (!latest || now - latest->seconds >= watch->window / MOST_READINGS)
        g_queue_push_tail(readings, reading_new(profile, now));
}

static const struct reading *base_of(const struct watch *watch) {
    return watch->mark ? watch->mark : watch->readings.head->data;
}

void watch_add_figures(const struct watch *watch, const struct bucket *bucket,
                       struct figures *sum) {
    const struct counts *now = &bucket->counts;
    struct amounts then = reading_get(base_of(watch), bucket);
    sum->values[FIGURE_LIVE] += now->leaked_bytes;
    sum->frees_unknown |= now->frees_unknown;
    if (watch->span <= 0)
        return;
    sum->values[FIGURE_GROWTH] += (now->leaked_bytes - then.live_bytes) / watch->span;
    sum->values[FIGURE_ALLOCATIONS] += MAX(now->allocations - then.allocations, 0) / watch->span;
    sum->values[FIGURE_BYTES] += MAX(now->bytes - then.bytes, 0) / watch->span;
}

static void add_up(struct watch *watch) {
    watch->span = watch->seconds - base_of(watch)->seconds;
    watch->totals = (struct figures){0};
    const GArray *buckets = watch->profile->buckets;
    for (guint i = 0; i < buckets->len; i++)
        watch_add_figures(watch, &g_array_index(buckets, struct bucket, i), &watch->totals);
}

static bool take_profile(struct watch *watch, GError **error) {
    struct tail *tail = &watch->tail;
    struct profile *profile = tail_profile(tail, error);
    if (!profile)
        return false;
    g_clear_pointer(&watch->profile, profile_free);
    watch->profile = profile;
    watch->seconds = tail->seconds;
    watch->resident = g_array_index(watch->levels, struct level, watch->levels->len - 1).resident;
    watch->has_ended = tail->has_ended;
    watch->is_behind = tail->seconds < tail->horizon;
    watch->is_paused = tail->is_paused;
    if (!watch->mark)
        take_reading(watch, profile);
    add_up(watch);
    return true;
}

static bool catch_up(struct watch *watch, gint64 deadline, GError **error) {
    if (!play(watch, watch->tail.horizon, deadline, error))
        return false;
    if (!watch->mark || tail_restarts(&watch->tail) == watch->restarts_at_mark)
        return take_profile(watch, error);
    bool is_sound = watch_set_mark(watch, false, error);
    watch->has_lost_mark = true;
    return is_sound;
}

/* Gives the first rates something to count from: the start, or a window before the present. */
static bool take_first_reading(struct watch *watch, double window, GError **error) {
    double then = watch->tail.horizon - window;
    struct profile *profile = NULL;
    if (then > 0 && !(play(watch, then, 0, error) && (profile = tail_profile(&watch->tail, error))))
        return false;
    g_queue_push_tail(&watch->readings, reading_new(profile, watch->tail.seconds));
    g_clear_pointer(&profile, profile_free);
    return true;
}

bool watch_init(struct watch *watch, char *const *traces, const struct query *query, double window,
                GError **error) {
    *watch = (struct watch){query, .levels = g_array_new(false, false, sizeof(struct level)),
                            .window = window};
    bool is_ready = tail_init(&watch->tail, traces, query, error) &&
                    take_first_reading(watch, window ? window : WATCH_WINDOW, error) &&
                    catch_up(watch, 0, error);
    terminal_progress(NULL, 0);
    return is_ready;
}

void watch_deinit(struct watch *watch) {
    g_queue_clear_full(&watch->readings, (GDestroyNotify)reading_free);
    g_clear_pointer(&watch->mark, reading_free);
    g_clear_pointer(&watch->profile, profile_free);
    g_array_unref(watch->levels);
    tail_deinit(&watch->tail);
}

bool watch_refresh(struct watch *watch, bool is_hurried, GError **error) {
    enum { PATIENCE_US = 1000000 };
    tail_read(&watch->tail);
    return catch_up(watch, is_hurried ? g_get_monotonic_time() + PATIENCE_US : 0, error);
}

bool watch_set_mark(struct watch *watch, bool is_set, GError **error) {
    if (is_set && !watch->is_behind && !watch->has_ended) {
        tail_read_present(&watch->tail);
        if (!play(watch, watch->tail.horizon, 0, error))
            return false;
    }
    g_clear_pointer(&watch->mark, reading_free);
    tail_mark(&watch->tail, false);
    watch->has_lost_mark = false;
    if (is_set) {
        tail_mark(&watch->tail, true);
        watch->mark = reading_new(NULL, watch->tail.seconds);
        watch->restarts_at_mark = tail_restarts(&watch->tail);
    }
    return take_profile(watch, error);
}
