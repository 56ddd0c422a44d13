#include "replay/chronicle.h"

/* A program with very many busy stacks gets fewer steps. */
enum { FEWEST_STEPS = 40, USUAL_CHANGES = 1 << 18 };

static GArray *changes_new(void) { return g_array_new(false, true, sizeof(struct cell_change)); }

static struct cell_change *change_at(const GArray *changes, guint index) {
    return &g_array_index(changes, struct cell_change, index);
}

static void add(struct cell_change *sum, const struct cell_change *more) {
    sum->live_bytes += more->live_bytes;
    sum->uncollected_bytes += more->uncollected_bytes;
    sum->allocations += more->allocations;
    sum->bytes += more->bytes;
}

struct chronicle *chronicle_new(uint64_t first) {
    struct chronicle chronicle = {first, CHRONICLE_FIRST_SHIFT,
                                  g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                  changes_new()};
    return g_memdup2(&chronicle, sizeof chronicle);
}

void chronicle_free(struct chronicle *chronicle) {
    g_ptr_array_unref(chronicle->steps);
    g_array_unref(chronicle->sums);
    g_free(chronicle);
}

static uint64_t start_of(const struct chronicle *chronicle, uint64_t step) {
    return chronicle->first + MIN(step << chronicle->shift, UINT64_MAX - chronicle->first);
}

uint64_t chronicle_next(const struct chronicle *chronicle) {
    return chronicle->shift < CHRONICLE_LAST_SHIFT ? start_of(chronicle, chronicle->steps->len + 1)
                                                   : UINT64_MAX;
}

static int compare_changes(gconstpointer left, gconstpointer right) {
    const struct cell_change *a = left, *b = right;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

void changes_join(GArray *changes) {
    g_array_sort(changes, compare_changes);
    guint count = 0;
    for (guint i = 0; i < changes->len; i++) {
        if (count && change_at(changes, count - 1)->cell == change_at(changes, i)->cell)
            add(change_at(changes, count - 1), change_at(changes, i));
        else
            *change_at(changes, count++) = *change_at(changes, i);
    }
    g_array_set_size(changes, count);
}

void chronicle_add_step(struct chronicle *chronicle, GArray *changes) {
    for (guint i = 0; i < changes->len; i++) {
        const struct cell_change *change = change_at(changes, i);
        if (change->cell >= chronicle->sums->len)
            g_array_set_size(chronicle->sums, change->cell + 1);
        add(change_at(chronicle->sums, change->cell), change);
    }
    g_ptr_array_add(chronicle->steps, changes);
}

/* Returns what has changed in the current step. */
static GArray *current_changes(const struct chronicle *chronicle, const struct replayer *replayer) {
    GArray *changes = changes_new();
    for (guint i = 0; i < replayer->cells->len; i++) {
        const struct cell *cell = cell_at(replayer, i);
        struct cell_change sum = CATALOG_GET(chronicle->sums, struct cell_change, i);
        uint64_t allocations = cell->estimate.allocations
                                   ? estimate_round(cell->estimate.allocations)
                                   : cell->tally.allocations;
        struct cell_change change = {i, cell->tally.live_bytes - sum.live_bytes,
                                     cell->uncollected_bytes - sum.uncollected_bytes,
                                     allocations - sum.allocations, cell->tally.bytes - sum.bytes};
        if (change.live_bytes | change.uncollected_bytes | change.allocations | change.bytes)
            g_array_append_val(changes, change);
    }
    return changes;
}

static bool is_full(const struct chronicle *chronicle) {
    guint count = chronicle->steps->len;
    size_t changes = 0;
    for (guint i = 0; i < count; i++)
        changes += ((const GArray *)chronicle->steps->pdata[i])->len;
    return count % 2 == 0 &&
           count >= (changes > USUAL_CHANGES ? FEWEST_STEPS : CHRONICLE_MOST_STEPS);
}

static void join_neighbours(struct chronicle *chronicle) {
    GPtrArray *steps = chronicle->steps;
    for (guint i = 0; i + 1 < steps->len; i++) {
        const GArray *later = steps->pdata[i + 1];
        changes_join(g_array_append_vals(steps->pdata[i], later->data, later->len));
        g_ptr_array_remove_index(steps, i + 1);
    }
    chronicle->shift++;
    chronicle->peak_step /= 2;
}

uint32_t chronicle_peak_step(const struct chronicle *chronicle, const struct replayer *replayer) {
    return chronicle->peak_number == replayer->peak_number ? chronicle->peak_step
                                                           : chronicle->steps->len;
}

void chronicle_pass(struct chronicle *chronicle, const struct replayer *replayer, uint64_t stamp) {
    chronicle->peak_step = chronicle_peak_step(chronicle, replayer);
    chronicle->peak_number = replayer->peak_number;
    for (bool is_first = true; chronicle_next(chronicle) <= MIN(stamp, UINT64_MAX - 1);
         is_first = false) {
        chronicle_add_step(chronicle,
                           is_first ? current_changes(chronicle, replayer) : changes_new());
        if (is_full(chronicle))
            join_neighbours(chronicle);
    }
}

void chronicle_fill_trends(const struct chronicle *chronicle, struct trends *trends, GArray *cells,
                           uint64_t until) {
    g_autofree uint64_t *levels = g_new0(uint64_t, cells->len + 1);
    uint64_t half_step = (uint64_t)1 << (chronicle->shift - 1);
    for (guint step = 0; trends_next(trends) < until;) {
        for (; step < chronicle->steps->len &&
               start_of(chronicle, step) + half_step <= trends_next(trends);
             step++) {
            const GArray *changes = chronicle->steps->pdata[step];
            for (guint i = 0; i < changes->len; i++)
                levels[change_at(changes, i)->cell] +=
                    change_at(changes, i)->live_bytes - change_at(changes, i)->uncollected_bytes;
        }
        unsigned moment = trends->moments++;
        for (guint i = 0; i < cells->len; i++)
            trends_set(trends, &g_array_index(cells, struct cell, i), moment, levels[i]);
    }
}

/* Falls come before rises, so that the sum passes through no peak that never was. */
static void show_changes(struct replayer *replayer, const GArray *changes, uint64_t stamp) {
    for (int rises = 0; rises <= 1; rises++) {
        for (guint i = 0; i < changes->len; i++) {
            const struct cell_change *change = change_at(changes, i);
            const struct cell *cell = cell_at(replayer, change->cell);
            /* A block whose free is not known is shown as one that stays. */
            uint64_t live = cell->tally.frees_unknown ? change->bytes : change->live_bytes;
            bool falls = (int64_t)live < 0;
            if (falls == rises)
                continue;
            struct event event = {.stamp = stamp, .heap = cell->key.heap};
            replayer->event = &event;
            play_show(
                replayer,
                (struct occurrence){.bytes = falls ? -live : live,
                                    .weight = (double)change->allocations,
                                    .is_free = falls,
                                    .is_dropped = true,
                                    .is_summary = true,
                                    .allocated = (int64_t)change->bytes < 0 ? 0 : change->bytes},
                change->cell);
            replayer->event = NULL;
        }
    }
}

/* Takes each cell from its level to its share of the peak, and back. */
static void show_peak(struct replayer *replayer, const uint64_t *levels, uint64_t stamp) {
    g_autoptr(GArray) changes = changes_new();
    for (guint i = 0; i < replayer->cells->len; i++)
        g_array_append_vals(
            changes, &(struct cell_change){i, cell_at(replayer, i)->tally.peak_bytes - levels[i]},
            1);
    show_changes(replayer, changes, stamp);
    for (guint i = 0; i < changes->len; i++)
        change_at(changes, i)->live_bytes *= UINT64_MAX;
    show_changes(replayer, changes, stamp);
}

void chronicle_show(const struct chronicle *chronicle, struct replayer *replayer) {
    g_autofree uint64_t *levels = g_new0(uint64_t, replayer->cells->len + 1);
    g_autoptr(GArray) current = current_changes(chronicle, replayer), none = changes_new();
    /* A watcher expects to meet the cells in their order. */
    for (guint i = 0; i < replayer->cells->len; i++)
        g_array_append_vals(none, &(struct cell_change){i}, 1);
    show_changes(replayer, none, chronicle->first);
    for (guint step = 0; step <= chronicle->steps->len; step++) {
        const GArray *changes =
            step < chronicle->steps->len ? chronicle->steps->pdata[step] : current;
        uint64_t stamp = MIN(start_of(chronicle, step + 1) - 1, replayer->last_stamp);
        if (step == chronicle->peak_step)
            show_peak(replayer, levels, stamp);
        show_changes(replayer, changes, stamp);
        for (guint i = 0; i < changes->len; i++)
            levels[change_at(changes, i)->cell] += change_at(changes, i)->live_bytes;
    }
}
