#include "replay/follower.h"

#include "replay/checkpoint.h"
#include "replay/journal.h"
#include "replay/playback.h"

/* A stamp that had been written by a time of the monotonic clock, in microseconds. */
struct sighted_stamp {
    int64_t time;
    uint64_t stamp;
};

/* All that a restart replaces. */
struct attempt {
    struct trace *trace;
    struct catalog catalog;
    struct playback playback;
    uint64_t surprises, damaged_parts; /* as they were at the start */
    bool is_stale;                     /* the catalog has changed what played events meant */
    guint first_marked; /* the first cell that came after the mark; 0 if the mark is off */
    /* The rest is for a follower that plays ahead of a report. */
    struct journal *journal;
    uint64_t reached; /* all events and execs up to this stamp have been played */
    uint32_t modes;   /* the header's, at the start */
};

struct follower {
    const struct query *query;
    struct attempt *now;
    struct sighted_stamp waiting; /* it becomes safe when the margin has passed; or all zeros */
    uint64_t safe, latest, restarts;
    bool is_over;      /* the trace will not change again */
    bool is_drained;   /* and all of it has been played */
    bool has_given_up; /* it plays ahead of a report, and its result would not be exact */
};

static void attempt_free(struct attempt *attempt) {
    attempt->playback.replayer.watcher = NULL;
    if (attempt->playback.replayer.cells)
        playback_deinit(&attempt->playback);
    g_clear_pointer(&attempt->journal, journal_free);
    catalog_deinit(&attempt->catalog);
    trace_close(attempt->trace);
    g_free(attempt);
}

static struct attempt *attempt_new(const char *path, const struct query *query, bool is_ahead,
                                   GError **error) {
    struct trace *trace = trace_open(path, error);
    if (!trace)
        return NULL;
    struct attempt *attempt = g_new0(struct attempt, 1);
    attempt->trace = trace;
    catalog_init(&attempt->catalog, trace);
    struct replayer_setup setup = {0};
    if (is_ahead) {
        attempt->journal = journal_new(&attempt->playback.replayer);
        attempt->modes = trace->header.modes;
        setup.watcher = journal_watcher(attempt->journal);
    }
    playback_init(&attempt->playback, trace, &attempt->catalog, query, setup, true);
    if (is_ahead)
        g_clear_pointer(&attempt->playback.timeline.chronicle, chronicle_free);
    checkpoint_restore(&attempt->playback, trace);
    attempt->surprises = attempt->playback.bookmark.surprises;
    attempt->damaged_parts = trace->damaged_parts;
    if (!attempt->playback.folded.refusal)
        return attempt;
    g_set_error_literal(error, ALLOCTRACE_ERROR, 0, attempt->playback.folded.refusal);
    attempt_free(attempt);
    return NULL;
}

/* Returns the part of the query that only a finished trace can answer, or NULL. */
static const char *needs_end(const struct query *query) {
    const struct filters *filter = &query->filter;
    return filter->from                                        ? "--from"
           : filter->has_to                                    ? "--to"
           : filter->region_entry                              ? "an entry of a region"
           : filter->timed.file || query->show.keys & BY_TIMED ? "a timing macro"
                                                               : NULL;
}

struct follower *follower_open(const char *path, const struct query *query, GError **error) {
    const char *option = needs_end(query);
    if (option) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "%s cannot be followed while the trace grows. Ask alloctrace report.", option);
        return NULL;
    }
    struct attempt *attempt = attempt_new(path, query, false, error);
    return attempt ? g_memdup2(&(struct follower){query, attempt}, sizeof(struct follower)) : NULL;
}

void follower_free(struct follower *follower) {
    attempt_free(follower->now);
    g_free(follower);
}

/* No one holds the trace's lock during an exec. */
static bool may_go_on(const struct trace *trace) {
    g_autofree char *folder = g_strdup_printf("/proc/%u", trace->header.pid);
    return trace->running ||
           (trace->header.ending == TRACE_REPLACED && g_file_test(folder, G_FILE_TEST_EXISTS));
}

/* An event is safe once the margin has passed since a stamp as late as its own was taken. That is
 * known of a stamp that an earlier read saw, and of one that lies well behind the latest. */
static void find_safe_stamp(struct follower *follower, int64_t started) {
    const struct catalog *catalog = &follower->now->catalog;
    struct frontier frontier = playback_frontier(follower->now->trace, catalog);
    int64_t now = g_get_monotonic_time(), margin = (int64_t)FOLLOWER_MARGIN_MS * 1000;
    uint64_t safe = 0;
    follower->latest = MAX(follower->latest, frontier.latest);
    if (started - follower->waiting.time >= margin) {
        safe = follower->waiting.stamp;
        follower->waiting = (struct sighted_stamp){now, follower->latest};
    }
    double seconds =
        catalog_seconds_at(catalog, follower->latest) - (double)(now - started + margin) * 1e-6;
    safe = MAX(safe, catalog_stamp_at(catalog, seconds));
    follower->safe = MAX(follower->safe, MIN(safe, frontier.resizing - 1));
}

uint64_t follower_read(struct follower *follower) {
    struct attempt *now = follower->now;
    if (follower->is_over) {
        /* record notes a kill a moment after it. */
        struct trace_header header;
        if (now->trace->header.ending == TRACE_RUNNING && now->trace->spool < 0 &&
            trace_read_header(now->trace->fd, now->trace->path, &header, NULL))
            now->trace->header = header;
        return UINT64_MAX;
    }
    int64_t started = g_get_monotonic_time();
    trace_refresh(now->trace);
    catalog_read_more(&now->catalog, now->trace);
    now->is_stale |= !replayer_grow(&now->playback.replayer, now->trace);
    find_safe_stamp(follower, started);
    follower->is_over = !may_go_on(now->trace);
    return follower->is_over ? UINT64_MAX : follower->safe;
}

static void play(struct attempt *attempt, uint64_t until) {
    struct playback *playback = &attempt->playback;
    playback_read(playback, event_reader_resume(attempt->trace, &playback->bookmark, until), NULL,
                  NULL);
    playback_pass_execs(playback, until);
    GArray *segments = attempt->trace->event_segments;
    struct segment *all = (struct segment *)segments->data;
    guint remaining = 0;
    for (guint i = 0; i < segments->len; i++) {
        struct segment segment = all[i];
        if (bookmark_is_past(&playback->bookmark, &segment.chunk))
            continue;
        all[i] = all[remaining]; /* those that are done with gather at the end */
        all[remaining++] = segment;
    }
    g_array_set_size(segments, remaining);
}

/* In a trace that folds, damage means that a chunk was overwritten before it was played. */
static bool is_exact(const struct attempt *attempt) {
    const struct trace *trace = attempt->trace;
    return !attempt->is_stale && !trace->has_lost_place &&
           attempt->playback.bookmark.surprises == attempt->surprises &&
           (trace->damaged_parts == attempt->damaged_parts ||
            trace->header.version < TRACE_VERSION_KEPT);
}

bool follower_play(struct follower *follower, uint64_t until, GError **error) {
    if (is_exact(follower->now))
        play(follower->now, until);
    follower->is_drained = follower->is_over && until >= follower->latest;
    if (is_exact(follower->now))
        return true;
    struct attempt *fresh = attempt_new(follower->now->trace->path, follower->query, false, error);
    if (!fresh)
        return false;
    attempt_free(follower->now);
    follower->now = fresh;
    follower->restarts++;
    play(fresh, until);
    /* Real damage would come again at each start, so it is left to be reported. */
    if (!fresh->trace->running)
        fresh->damaged_parts = fresh->trace->damaged_parts;
    return true;
}

struct follower_status follower_status(struct follower *follower) {
    const struct playback *playback = &follower->now->playback;
    return (struct follower_status){.trace = follower->now->trace,
                                    .catalog = &follower->now->catalog,
                                    .stamp = playback->bookmark.last.stamp,
                                    .latest_stamp = follower->latest,
                                    .events = playback->bookmark.events,
                                    .live_bytes = playback->replayer.wanted.live,
                                    .peak_bytes = playback->replayer.wanted.peak,
                                    .restarts = follower->restarts,
                                    .has_ended = follower->is_drained,
                                    .has_given_up = follower->has_given_up};
}

struct replay_result follower_result(struct follower *follower) {
    const struct attempt *now = follower->now;
    struct replay_result result = playback_peek(&now->playback, now->trace);
    for (guint i = 0; i < now->first_marked; i++)
        g_array_index(result.cells, struct cell, i).key.excluded = BEFORE_WINDOW;
    return result;
}

/* Later events get cells of their own, since the replayer no longer finds the earlier ones. */
void follower_mark(struct follower *follower, bool is_on) {
    struct replayer *replayer = &follower->now->playback.replayer;
    follower->now->first_marked = is_on ? replayer->cells->len : 0;
    if (!is_on)
        return;
    g_hash_table_remove_all(replayer->cell_numbers);
    g_clear_pointer(&replayer->displaced_cells, g_free);
    memset(replayer->recent_cells, 0, (replayer->node_count + 1) * sizeof(uint32_t));
    if (replayer->plain_cells)
        memset(replayer->plain_cells, 0, (replayer->node_count + 1) * sizeof(uint32_t));
}

struct follower *follower_open_ahead(const char *path, const struct query *query) {
    struct attempt *attempt = attempt_new(path, query, true, NULL);
    struct follower follower = {query, attempt,
                                .has_given_up = needs_end(query) || query->filter.threads};
    return attempt ? g_memdup2(&follower, sizeof follower) : NULL;
}

/* A journal does not know which blocks a collector has yet to judge. An object whose type came late
 * has a cell of its own, which a one-shot replay would not give it. */
static bool can_be_exact(const struct attempt *attempt) {
    const struct playback *playback = &attempt->playback;
    for (uint32_t i = 0; i < playback->replayer.heap_count; i++)
        if (playback->replayer.heaps[i].collected)
            return false;
    return !playback->bookmark.stand_ins && !attempt->trace->damaged_parts &&
           !attempt->trace->slabs && !playback->replayer.catalog->timers.readings->len;
}

/* The stamp of the next exec to play; UINT64_MAX if there is none. */
static uint64_t next_exec(const struct timeline *timeline) {
    return timeline->next_image < timeline->images->len
               ? g_array_index(timeline->images, struct image, timeline->next_image).stamp
               : UINT64_MAX;
}

/* True if nothing that has been learned since the start would have changed what was played. */
static bool is_still_exact(const struct attempt *attempt, const struct trace *trace) {
    return is_exact(attempt) && next_exec(&attempt->playback.timeline) > attempt->reached &&
           !((attempt->modes ^ trace->header.modes) & (MODE_WAS_PAUSED | MODE_LATE));
}

static bool start_again(struct follower *follower) {
    enum { MOST_RESTARTS = 3 };
    struct attempt *fresh =
        follower->restarts++ < MOST_RESTARTS
            ? attempt_new(follower->now->trace->path, follower->query, true, NULL)
            : NULL;
    if (!fresh)
        return false;
    attempt_free(follower->now);
    follower->now = fresh;
    return true;
}

bool follower_step_ahead(struct follower *follower, uint64_t safe) {
    static const double step_seconds = 0.05;
    follower->has_given_up =
        follower->has_given_up || !can_be_exact(follower->now) ||
        !(is_still_exact(follower->now, follower->now->trace) || start_again(follower));
    struct attempt *now = follower->now;
    uint64_t exec = next_exec(&now->playback.timeline);
    double seconds = catalog_seconds_at(&now->catalog, now->reached) + step_seconds;
    uint64_t until = MIN(MIN(safe, follower->latest), catalog_stamp_at(&now->catalog, seconds));
    if (follower->has_given_up || until <= now->reached)
        return false;
    now->reached = MIN(until, exec - 1);
    play(now, now->reached);
    if (exec <= until) {
        journal_mark_exec(now->journal, true);
        playback_pass_execs(&now->playback, exec);
        journal_mark_exec(now->journal, false);
    }
    return true;
}

/* Turns the playback into the one that a one-shot replay of the trace would have at this point. */
static bool hand_over(struct attempt *attempt, struct trace *trace, const struct catalog *catalog) {
    struct replayer *replayer = &attempt->playback.replayer;
    struct timeline *timeline = &attempt->playback.timeline;
    const struct catalog *own = &attempt->catalog;
    if (trace->damaged_parts || trace->missing_bytes ||
        trace->header.start_unix_ns != attempt->trace->header.start_unix_ns ||
        catalog->heaps->len < own->heaps->len || catalog->threads->len < own->threads->len ||
        catalog->nodes->len < own->nodes->len || catalog->contexts->len < own->contexts->len)
        return false;
    replayer->watcher = NULL;
    replayer->catalog = catalog;
    timeline->images = catalog->images;
    g_array_unref(timeline->trends.all);
    trends_init(&timeline->trends, trace, catalog, timeline->from, timeline->to);
    return replayer_grow(replayer, trace) && can_be_exact(attempt) &&
           is_still_exact(attempt, trace) &&
           journal_fill_trends(attempt->journal, &timeline->trends);
}

bool follower_finish(struct follower *follower, struct trace *trace, const struct catalog *catalog,
                     progress_function *progress, struct replay_result *result) {
    struct attempt *now = follower->now;
    struct playback *playback = &now->playback;
    bool is_done =
        !follower->has_given_up && playback->bookmark.events && hand_over(now, trace, catalog);
    if (is_done) {
        playback->bookmark.is_final = true;
        playback_read(playback, event_reader_resume(trace, &playback->bookmark, UINT64_MAX), NULL,
                      progress);
        is_done = !playback->bookmark.surprises && !trace->damaged_parts;
        trace->damaged_parts = 0; /* the replay that takes this one's place counts them */
    }
    if (is_done) {
        *result = playback_finish(playback);
        playback->replayer.cells = NULL;
    }
    follower_free(follower);
    return is_done;
}
