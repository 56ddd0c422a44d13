#include "replay/journal.h"

struct entry {
    uint64_t stamp;
    uint32_t cell;
    int32_t change;
};

struct journal {
    struct watcher watcher;
    const struct replayer *replayer;
    GArray *entries;
    GArray *latest; /* by cell: 1 + the index of its last entry, or 0 */
    uint64_t last_stamp;
    bool is_in_exec, is_unsound;
};

static void add(struct journal *journal, uint64_t stamp, uint32_t cell, int32_t change) {
    if (cell >= journal->latest->len)
        g_array_set_size(journal->latest, 2 * cell + 1);
    uint32_t *latest = &g_array_index(journal->latest, uint32_t, cell);
    struct entry *entry =
        *latest ? &g_array_index(journal->entries, struct entry, *latest - 1) : NULL;
    int32_t sum;
    if (entry && entry->stamp == stamp && !__builtin_add_overflow(entry->change, change, &sum))
        entry->change = sum;
    else
        *latest =
            g_array_append_vals(journal->entries, &(struct entry){stamp, cell, change}, 1)->len;
}

static void see(void *context, const struct occurrence *what, const struct cell_key *key,
                uint32_t cell, const char *region) {
    enum { MOST_PIECES = 1 << 10 }; /* a change that needs more entries is given up on */
    struct journal *journal = context;
    if (!key || cell_at(journal->replayer, cell)->tally.frees_unknown ||
        !(what->address || what->is_dropped))
        return;
    uint64_t stamp = journal->is_in_exec ? journal->replayer->last_stamp : what->event->stamp;
    journal->is_unsound |= stamp < journal->last_stamp || what->bytes / INT32_MAX > MOST_PIECES;
    journal->last_stamp = stamp;
    for (uint64_t left = journal->is_unsound ? 0 : what->bytes; left;) {
        int32_t piece = (int32_t)MIN(left, INT32_MAX);
        add(journal, stamp, cell, what->is_free ? -piece : piece);
        left -= (uint64_t)piece;
    }
}

struct journal *journal_new(const struct replayer *replayer) {
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){.watcher = {see, journal},
                                .replayer = replayer,
                                .entries = g_array_new(false, false, sizeof(struct entry)),
                                .latest = g_array_new(false, true, sizeof(uint32_t))};
    return journal;
}

void journal_free(struct journal *journal) {
    g_array_unref(journal->entries);
    g_array_unref(journal->latest);
    g_free(journal);
}

const struct watcher *journal_watcher(const struct journal *journal) { return &journal->watcher; }

void journal_mark_exec(struct journal *journal, bool is_playing) {
    journal->is_in_exec = is_playing;
}

/* Adds the entries from `next` on that come before the stamp to the levels. Returns the next. */
static guint apply(const GArray *entries, guint next, uint64_t stamp, uint64_t *levels) {
    const struct entry *all = (const void *)entries->data;
    for (; next < entries->len && all[next].stamp < stamp; next++)
        levels[all[next].cell] += (uint64_t)(int64_t)all[next].change;
    return next;
}

bool journal_fill_trends(const struct journal *journal, struct trends *trends) {
    const struct replayer *replayer = journal->replayer;
    guint count = replayer->cells->len, next = 0;
    g_autofree uint64_t *levels = g_new0(uint64_t, count + 1);
    while (trends_next(trends) <= MIN(replayer->last_stamp, UINT64_MAX - 1)) {
        next = apply(journal->entries, next, trends_next(trends), levels);
        unsigned moment = trends->moments++;
        for (guint i = 0; i < count; i++)
            trends_set(trends, cell_at(replayer, i), moment, levels[i]);
    }
    apply(journal->entries, next, UINT64_MAX, levels);
    for (guint i = 0; i < count; i++)
        if (levels[i] != cell_at(replayer, i)->tally.live_bytes)
            return false;
    return !journal->is_unsound;
}
