#include "replay/replay.h"

#include "replay/checkpoint.h"
#include "replay/playback.h"

static struct replay_result play(struct trace *trace, const struct catalog *catalog,
                                 const GArray *schedule, struct workers *workers,
                                 const struct query *query, uint64_t region_entry,
                                 progress_function *progress, const struct watcher *watcher,
                                 uint64_t census_stamp) {
    struct playback playback;
    playback_init(&playback, trace, catalog, query,
                  (struct replayer_setup){schedule, watcher, region_entry, workers != NULL}, false);
    playback.timeline.census_stamp = census_stamp;
    if (checkpoint_restore(&playback, trace)) {
        playback.bookmark.is_final = true;
        if (!playback.folded.refusal)
            playback_read(&playback, event_reader_resume(trace, &playback.bookmark, UINT64_MAX),
                          NULL, progress);
        return playback_finish(&playback);
    }
    uint64_t first_stamp = region_entry ? playback.replayer.regions.first_stamp : 0;
    struct inference *inference =
        workers ? inference_new(workers, trace, catalog, first_stamp) : NULL;
    playback_read(&playback, event_reader_new(trace, first_stamp), inference, progress);
    inference_free(inference);
    return playback_finish(&playback);
}

struct replay_result replay(struct trace *trace, const struct catalog *catalog,
                            const GArray *schedule, struct workers *workers,
                            const struct query *query, progress_function *progress,
                            const struct watcher *watcher, uint64_t census_stamp) {
    struct replay_result result =
        play(trace, catalog, schedule, workers, query, query->filter.region_entry, progress,
             query->filter.region_entry == ENTRY_LAST ? NULL : watcher, census_stamp);
    uint64_t count = result.regions.seen;
    if (query->filter.region_entry != ENTRY_LAST || !count || result.folded.refusal)
        return result;
    replay_result_deinit(&result);
    return play(trace, catalog, schedule, workers, query, count, progress, watcher, census_stamp);
}

void replay_result_deinit(struct replay_result *result) {
    g_free(result->heaps);
    g_array_unref(result->cells);
    g_array_unref(result->trends.all);
    g_hash_table_unref(result->uses);
    g_hash_table_unref(result->mappings);
    regions_deinit(&result->regions);
    g_clear_pointer(&result->census, census_unref);
}
