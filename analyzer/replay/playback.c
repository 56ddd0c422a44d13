#include "replay/playback.h"

#include "base/containers.h"
#include "replay/collected.h"
#include "trace/courier.h"

void playback_init(struct playback *playback, const struct trace *trace,
                   const struct catalog *catalog, const struct query *query,
                   struct replayer_setup setup, bool is_open_ended) {
    *playback = (struct playback){0};
    replayer_init(&playback->replayer, trace, catalog, query, setup);
    bookmark_init(&playback->bookmark);
    struct timeline *timeline = &playback->timeline;
    *timeline = (struct timeline){
        .images = catalog->images,
        .next_image = 1,
        .from = playback->replayer.from,
        .to = query->filter.has_to ? catalog_stamp_at(catalog, query->filter.to) : UINT64_MAX,
        .chronicle = is_open_ended ? chronicle_new(catalog->start_stamp) : NULL,
    };
    trends_init(&timeline->trends, trace, catalog, timeline->from,
                is_open_ended ? 0 : timeline->to);
}

static bool awaits_census(const struct timeline *timeline) {
    return timeline->census_stamp != NO_CENSUS && !timeline->census;
}

static void play_execs(struct replayer *replayer, struct timeline *timeline, uint64_t stamp) {
    const struct image *images = (const void *)timeline->images->data;
    for (; timeline->next_image < timeline->images->len &&
           images[timeline->next_image].stamp <= MIN(stamp, timeline->to);
         timeline->next_image++)
        play_exec(replayer, images[timeline->next_image].stamp);
}

/* Plays those moments up to `stamp`. Returns false once `stamp` is past the
 * window. */
static bool pass_time(struct replayer *replayer, struct timeline *timeline, uint64_t stamp) {
    const struct image *images = (const void *)timeline->images->data;
    guint count = timeline->images->len;
    if (awaits_census(timeline) && stamp > timeline->census_stamp) {
        play_execs(replayer, timeline, timeline->census_stamp);
        timeline->census = census_take(replayer, timeline->census_stamp);
        timeline->has_events_after_census = stamp != UINT64_MAX;
    }
    play_execs(replayer, timeline, stamp);
    if (!timeline->begun && stamp >= timeline->from) {
        timeline->begun = true;
        for (guint i = 0; i < replayer->cells->len; i++)
            replayer->live_before_bytes += cell_at(replayer, i)->tally.live_bytes;
    }
    collected_count_unjudged(replayer);
    trends_pass(&timeline->trends, replayer->cells, stamp);
    if (timeline->chronicle)
        chronicle_pass(timeline->chronicle, replayer, stamp);
    timeline->next =
        MIN(timeline->to, timeline->begun ? trends_next(&timeline->trends) : timeline->from);
    if (timeline->next_image < count)
        timeline->next = MIN(timeline->next, images[timeline->next_image].stamp);
    if (timeline->chronicle)
        timeline->next = MIN(timeline->next, chronicle_next(timeline->chronicle));
    if (awaits_census(timeline))
        timeline->next = MIN(timeline->next, timeline->census_stamp);
    return stamp <= timeline->to;
}

static bool play_batch(struct replayer *replayer, struct timeline *timeline,
                       const struct event *const *events, size_t count) {
    if (count == 0)
        return false;
    size_t played = 0;
    for (size_t i = 0; events[count - 1]->stamp >= timeline->next && i < count; i++) {
        if (events[i]->stamp < timeline->next)
            continue;
        play_events(replayer, events + played, i - played);
        played = i;
        if (!pass_time(replayer, timeline, events[i]->stamp))
            return false;
    }
    play_events(replayer, events + played, count - played);
    replayer->last_stamp = events[count - 1]->stamp;
    return true;
}

void playback_read(struct playback *playback, struct event_reader *reader,
                   struct inference *inference, progress_function *progress) {
    enum { BATCHES_PER_PROGRESS = 4096 };
    const struct event *events[EVENT_BATCH];
    playback->timeline.next = 0; /* the catalog may have gained an image */
    /* An inference changes the events, and a window stops before their end. */
    struct courier *courier =
        inference || playback->timeline.to != UINT64_MAX ? NULL : courier_new(reader);
    for (size_t batch = 0;; batch++) {
        size_t count = courier ? courier_next(courier, events) : event_reader_next(reader, events);
        if (inference)
            inference_apply(inference, events, count);
        if (!play_batch(&playback->replayer, &playback->timeline, events, count))
            break;
        if (progress && batch % BATCHES_PER_PROGRESS == 0)
            progress("replaying",
                     courier ? courier_progress(courier) : event_reader_progress(reader));
    }
    g_clear_pointer(&courier, courier_free);
    event_reader_free(reader);
    replayer_settle_types(&playback->replayer, playback->bookmark.settled);
}

struct frontier playback_frontier(const struct trace *trace, const struct catalog *catalog) {
    double age = (double)g_get_monotonic_time() * 1e-6 - (double)trace->header.start_ns * 1e-9;
    return frontier_of(trace, catalog_stamp_at(catalog, age - 1));
}

void playback_pass_execs(struct playback *playback, uint64_t stamp) {
    play_execs(&playback->replayer, &playback->timeline, stamp);
}

/* The result takes over the replayer's cells, uses, mappings and regions. */
static struct replay_result result_of(const struct playback *playback,
                                      const struct replayer *replayer, struct trends trends) {
    struct heap_totals *heaps = g_new(struct heap_totals, replayer->heap_count);
    for (uint32_t i = 0; i < replayer->heap_count; i++)
        heaps[i] = replayer->heaps[i].totals;
    struct folded folded = playback->folded;
    folded.surprises = playback->bookmark.surprises;
    return (struct replay_result){.cells = replayer->cells,
                                  .uses = replayer->uses,
                                  .heaps = heaps,
                                  .peak_bytes = replayer->wanted.peak,
                                  .live_before_bytes = replayer->live_before_bytes,
                                  .bystanders = replayer->bystanders,
                                  .usual_peak_bytes = replayer->usual.peak,
                                  .on_request_peak_bytes = replayer->on_request.peak,
                                  .tracer_ns = replayer->tracer_ns,
                                  .has_teardown = replayer->has_teardown,
                                  .regions = replayer->regions,
                                  .trends = trends,
                                  .last_stamp = replayer->last_stamp,
                                  .mappings = replayer->mappings,
                                  .census = playback->timeline.census,
                                  .folded = folded};
}

struct replay_result playback_peek(const struct playback *playback, const struct trace *trace) {
    const struct replayer *original = &playback->replayer;
    const struct catalog *catalog = original->catalog;
    struct replayer copy = *original;
    copy.cells = g_array_copy(original->cells);
    copy.uses = g_hash_table_new(hash_number, NULL);
    copy.mappings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter each;
    gpointer key, usage;
    for (g_hash_table_iter_init(&each, original->uses); g_hash_table_iter_next(&each, &key, NULL);)
        g_hash_table_add(copy.uses, key);
    for (g_hash_table_iter_init(&each, original->mappings);
         g_hash_table_iter_next(&each, &key, &usage);)
        g_hash_table_insert(copy.mappings, key, g_memdup2(usage, sizeof(struct mmap_usage)));
    regions_init_from(&copy.regions, &original->regions, trace, catalog, &original->query->filter);

    uint64_t last =
        MAX(copy.last_stamp,
            CATALOG_GET(catalog->memory, struct memory_usage, catalog->memory->len - 1).stamp);
    struct trends trends;
    trends_init_between(&trends, catalog->start_stamp, last);
    chronicle_fill_trends(playback->timeline.chronicle, &trends, copy.cells, copy.last_stamp);
    collected_count_unjudged(&copy);
    trends_pass(&trends, copy.cells, UINT64_MAX);
    replayer_finish_cells(&copy);
    return result_of(playback, &copy, trends);
}

struct replay_result playback_finish(struct playback *playback) {
    struct replayer *replayer = &playback->replayer;
    struct timeline *timeline = &playback->timeline;
    g_clear_pointer(&timeline->chronicle, chronicle_free);
    pass_time(replayer, timeline, UINT64_MAX);
    if (awaits_census(timeline))
        timeline->census = census_take(replayer, CENSUS_AT_END);
    replayer_finish_cells(replayer);
    if (timeline->census)
        census_settle(timeline->census, replayer, timeline->has_events_after_census);
    struct replay_result result = result_of(playback, replayer, timeline->trends);
    replayer_deinit(replayer);
    bookmark_deinit(&playback->bookmark);
    if (timeline->census)
        census_index(timeline->census);
    return result;
}

void playback_deinit(struct playback *playback) {
    struct replay_result result = playback_finish(playback);
    replay_result_deinit(&result);
}
