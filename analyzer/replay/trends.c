#include "replay/trends.h"

#include "replay/replay.h"

/* A segment that is still in its ring has no last stamp, but memory is sampled while events come.
 */
static uint64_t last_stamp_of(const struct trace *trace, const struct catalog *catalog) {
    uint64_t last =
        CATALOG_GET(catalog->memory, struct memory_usage, catalog->memory->len - 1).stamp;
    for (guint i = 0; i < trace->event_segments->len; i++) {
        const struct segment *segment = &g_array_index(trace->event_segments, struct segment, i);
        last = MAX(last, segment->ring ? segment->chunk.first_stamp : segment->chunk.last_stamp);
    }
    return last;
}

void trends_init(struct trends *trends, const struct trace *trace, const struct catalog *catalog,
                 uint64_t from, uint64_t to) {
    trends_init_between(trends, MAX(from, catalog->start_stamp),
                        MIN(to, last_stamp_of(trace, catalog)));
}

void trends_init_between(struct trends *trends, uint64_t first, uint64_t last) {
    *trends = (struct trends){.all = g_array_new(false, true, sizeof(struct trend)),
                              .first = first,
                              .step = last > first ? (last - first) / TREND_STEPS : 0};
}

void trends_pass(struct trends *trends, GArray *cells, uint64_t stamp) {
    enum { AHEAD = 32 };
    unsigned first = trends->moments;
    while (trends_next(trends) <= stamp && trends_next(trends) != UINT64_MAX)
        trends->moments++;
    for (guint i = 0; first < trends->moments && i < cells->len; i++) {
        struct cell *cell = &g_array_index(cells, struct cell, i);
        if (i + AHEAD < cells->len)
            __builtin_prefetch(&cell[AHEAD].tally.live_bytes);
        if (cell->tally.live_bytes)
            trends_set(trends, cell, first, cell->tally.live_bytes - cell->uncollected_bytes);
    }
}

void trends_set(struct trends *trends, struct cell *cell, unsigned first, uint64_t level) {
    if (!level)
        return;
    if (!cell->trend)
        cell->trend = g_array_set_size(trends->all, trends->all->len + 1)->len;
    for (unsigned moment = first; moment < trends->moments; moment++)
        g_array_index(trends->all, struct trend, cell->trend - 1).levels[moment] = (float)level;
}
