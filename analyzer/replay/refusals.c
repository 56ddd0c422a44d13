#include "replay/refusals.h"

#include "base/intern.h"

double folded_seconds(const struct catalog *catalog, uint64_t stamp) {
    return (floor(catalog_seconds_at(catalog, stamp) * 1000) + 1) / 1000;
}

static bool wants_merged_thread(const struct playback *playback, GHashTable *with_cells) {
    const struct replayer *replayer = &playback->replayer;
    for (uint32_t i = 1; i < MIN(playback->merged_below, replayer->thread_count); i++)
        if (replayer->threads[i].wanted && !g_hash_table_contains(with_cells, GUINT_TO_POINTER(i)))
            return true;
    return false;
}

static bool has_folded_timers(const struct catalog *catalog, uint64_t stamp) {
    return catalog->timers.readings->len &&
           g_array_index(catalog->timers.readings, struct timer_reading, 0).stamp <= stamp;
}

/* Returns the part of the query that the whole run's sums cannot answer, or NULL. */
static const char *unanswered_by_sums(const struct playback *playback,
                                      const struct checkpoint_contents *contents) {
    const struct query *query = playback->replayer.query;
    if (contents->has_other_heaps)
        return "--heap";
    if (query->show.keys & BY_SIZE && contents->lacks_sizes)
        return "--by size";
    if (query->show.keys & BY_ALIGNMENT)
        return "the alignment of blocks";
    if (query->filter.threads && wants_merged_thread(playback, contents->threads))
        return "--thread, for a thread that ended long ago,";
    if (!has_folded_timers(playback->replayer.catalog, playback->folded.stamp))
        return NULL;
    return query->filter.timed.file ? "--timed" : query->show.keys & BY_TIMED ? "--by timed" : NULL;
}

const char *refusal_for(const struct playback *playback, const struct trace *trace,
                        const struct checkpoint_contents *contents) {
    const struct replayer *replayer = &playback->replayer;
    const struct regions *regions = &replayer->regions;
    uint64_t stamp = playback->folded.stamp;
    double seconds = folded_seconds(replayer->catalog, stamp);
    const char *what = NULL, *remedy = "Give a later time";
    if (replayer->from && replayer->from <= stamp) {
        what = "--from";
    } else if (playback->timeline.to < stamp) {
        what = "--to";
    } else if (regions->chosen && regions->chosen <= regions->seen) {
        what = "that entry of the region";
        remedy = intern_printf("Name an entry after number %" G_GUINT64_FORMAT, regions->seen);
    } else if (contents->is_whole) {
        what = unanswered_by_sums(playback, contents);
        remedy = intern_printf("Add --from %.3f", seconds);
    }
    return what ? intern_printf("%s needs events that --keep has folded away: %s has only sums for "
                                "its first %.3f s. %s, or record with a larger --keep.",
                                what, trace->path, seconds, remedy)
                : NULL;
}
