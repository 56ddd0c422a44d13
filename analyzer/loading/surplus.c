#include "loading/surplus.h"

#include "base/numbers.h"
#include "base/texts.h"

enum { NOTABLE_BYTES = 24 << 20, NOTABLE_FACTOR = 3, FEWEST_STEPS = 2 };

/* An allocator may be slow to give memory back, and most programs free a lot just before they end.
 * So a shorter time says nothing. */
static const double fewest_seconds = 0.25;

struct moment {
    double seconds;
    uint64_t live, resident;
};

/* Returns the program's own anonymous memory at the stamp. Readings come only with events, so it
 * takes the lower of the two around it. */
static uint64_t resident_at(const struct replayed_trace *replayed, uint64_t stamp) {
    const GArray *readings = replayed->catalog.memory;
    guint after = 0;
    for (guint last = readings->len - (readings->len > 0); after < last;) {
        guint middle = after + (last - after) / 2;
        if (g_array_index(readings, struct memory_usage, middle).stamp < stamp)
            after = middle + 1;
        else
            last = middle;
    }
    uint64_t least = UINT64_MAX;
    for (guint i = after - (after > 0); i <= after; i++) {
        struct memory_usage reading = CATALOG_GET(readings, struct memory_usage, i);
        least = MIN(least, reading.anonymous - MIN(reading.anonymous, reading.tracer));
    }
    return least;
}

/* Returns the most that can be resident for other reasons than the heaps' blocks: the program's own
 * mappings, and what a child has from its parent. */
static uint64_t other_bytes(const struct replayed_trace *replayed) {
    const struct catalog *catalog = &replayed->catalog;
    bool has_objects = false;
    for (guint i = 0; i < catalog->heaps->len; i++)
        has_objects |=
            g_strcmp0(g_array_index(catalog->heaps, struct heap, i).name, TRACE_PYTHON_HEAP) == 0;
    uint64_t bytes = replayed->result.on_request_peak_bytes;
    GHashTableIter each;
    g_hash_table_iter_init(&each, replayed->result.mappings);
    for (gpointer value; has_objects && g_hash_table_iter_next(&each, NULL, &value);) {
        const struct mmap_usage *mappings = value;
        bytes -= mappings->has_arenas ? MIN(bytes, mappings->most) : 0;
    }
    return bytes + (replayed->trace->header.parent_pid ? resident_at(replayed, 0) : 0);
}

static struct moment moment_at(const struct replayed_trace *replayed, unsigned step) {
    const struct trends *trends = &replayed->result.trends;
    uint64_t stamp = trends->first + step * trends->step;
    double live = 0;
    for (guint i = 0; i < trends->all->len; i++)
        live += g_array_index(trends->all, struct trend, i).levels[step];
    return (struct moment){catalog_seconds_at(&replayed->catalog, stamp), estimate_round(live),
                           resident_at(replayed, stamp)};
}

void surplus_check(struct profile *profile, const struct process *process,
                   const struct replayed_trace *replayed) {
    struct moment moments[TREND_STEPS + 1];
    uint64_t others = other_bytes(replayed);
    const struct moment *shown = NULL;
    for (unsigned step = 0, first = 0; step < replayed->result.trends.moments; step++) {
        struct moment now = moments[step] = moment_at(replayed, step);
        uint64_t explained = now.live + others;
        if (now.resident < explained + NOTABLE_BYTES || now.resident / NOTABLE_FACTOR < explained)
            first = step + 1;
        else if (step >= first + FEWEST_STEPS &&
                 now.seconds >= moments[first].seconds + fewest_seconds)
            shown = &moments[(first + step) / 2];
        else if (step == TREND_STEPS && !process->has_finished)
            shown = &moments[step];
    }
    if (!shown)
        return;
    g_autofree char *trace = text_for_shell(process->trace);
    profile_note(profile,
                 "At %.3f s, %s was resident but only %s live. See why: alloctrace resident "
                 "%s --to %.3f",
                 shown->seconds, format_bytes(shown->resident).text, format_bytes(shown->live).text,
                 trace, shown->seconds);
}
