#include "holders/held_rows.h"

/* The blocks of one row, root and link that have the same second root. */
struct part {
    uint32_t row, root, exit, link, other_root;
    uint32_t doubts;
    uint64_t bytes, blocks;
};

/* By cell: its bucket, or NULL. */
static const struct bucket **buckets_by_cell(const struct process_holders *holders,
                                             const struct profile *profile) {
    const struct bucket **by_cell = g_new0(const struct bucket *, holders->cell_count + 1);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        bool is_excused = bucket->counts.kept_bytes || bucket->counts.suppressed_bytes;
        if (bucket->process == holders->process && !is_excused)
            by_cell[bucket->cell] = bucket;
    }
    return by_cell;
}

static const struct frame *line_of(const struct profile *profile, uint32_t path) {
    const struct frame *frame = path_charged_frame(profile->paths, path);
    return frame ? frame->line_key : NULL;
}

/* The first link of a chain that was not made on the bucket's own line. */
static uint32_t exit_of(const struct process_holders *holders, const struct profile *profile,
                        const struct bucket *bucket, uint32_t index) {
    const struct frame *line = line_of(profile, bucket->path);
    for (const struct link *link; (link = holders_link(holders, index))->origin != NO_INDEX;
         index = link->outer)
        if (line_of(profile, g_array_index(holders->origins, struct origin, link->origin).path) !=
            line)
            break;
    return index;
}

/* Of what may be garbage, a cell gets only as much as the replay knows to have survived a
 * collection, after all else. */
static GArray *list_parts(const struct process_holders *holders, const struct profile *profile,
                          const struct bucket **by_cell, const uint32_t *row_of_cell) {
    GArray *parts = g_array_new(false, false, sizeof(struct part));
    g_autofree uint64_t *counted = g_new0(uint64_t, holders->cell_count + 1); /* by cell */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < holders->holdings->len; i++) {
            struct holding holding = g_array_index(holders->holdings, struct holding, i);
            const struct bucket *bucket = by_cell[holding.cell];
            uint32_t root = holders_link(holders, holding.link)->root;
            if (!bucket || !!(holding.doubts & DOUBT_GARBAGE) != pass)
                continue;
            double room = bucket->counts.leaked_bytes - (double)counted[holding.cell];
            if (pass && room < (double)holding.bytes) {
                if (room <= 0)
                    continue;
                holding.blocks = (uint64_t)((double)holding.blocks * room / (double)holding.bytes);
                holding.bytes = (uint64_t)room;
            }
            counted[holding.cell] += holding.bytes;
            struct part part = {row_of_cell[holding.cell],
                                root,
                                exit_of(holders, profile, bucket, holding.link),
                                holding.link,
                                holding.other_root,
                                holding.doubts,
                                holding.bytes,
                                holding.blocks};
            g_array_append_val(parts, part);
        }
    }
    return parts;
}

static int compare_parts(gconstpointer left, gconstpointer right) {
    const struct part *a = left, *b = right;
    const uint32_t first[] = {a->row, a->root, a->exit, a->link},
                   second[] = {b->row, b->root, b->exit, b->link};
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

/* Takes the sorted parts of one row and root. */
static struct holder sum_parts(const struct part *parts, const struct part *end) {
    struct holder holder = {.root = parts->root, .link = parts->link, .other_root = NO_INDEX};
    uint64_t most_shared = 0;
    for (const struct part *at = parts; at < end;) {
        uint64_t exit_bytes = 0, link_bytes = 0, best_bytes = 0;
        const struct part *first = at, *best = at;
        for (; at < end && at->exit == first->exit; at++) {
            link_bytes = at->bytes + (at > first && at[-1].link == at->link ? link_bytes : 0);
            best = link_bytes > best_bytes ? at : best;
            best_bytes = MAX(best_bytes, link_bytes);
            exit_bytes += at->bytes;
            holder.blocks += at->blocks;
            if (at->other_root == NO_INDEX)
                continue;
            holder.shared_bytes += at->bytes;
            holder.other_root = at->bytes >= most_shared ? at->other_root : holder.other_root;
            most_shared = MAX(most_shared, at->bytes);
        }
        holder.bytes += exit_bytes;
        if (exit_bytes >= holder.chain_bytes) {
            holder.chain_bytes = exit_bytes;
            holder.link = best->link;
            holder.doubts = best->doubts;
        }
    }
    return holder;
}

static void add_retained(const struct process_holders *holders, const uint32_t *row_of_cell,
                         GArray *rows) {
    /* By row: the position up to which blocks have been counted for it. */
    g_autofree uint32_t *counted = g_new0(uint32_t, rows->len + 1);
    for (uint32_t i = 0; i < holders->count; i++) {
        uint32_t row = holders->cells[i] == NO_INDEX ? NO_INDEX : row_of_cell[holders->cells[i]];
        if (row == NO_INDEX || i < counted[row])
            continue;
        counted[row] = holders->ends[i];
        g_array_index(rows, struct held_row, row).retained_bytes +=
            holders->bytes_before[holders->ends[i]] - holders->bytes_before[i];
    }
}

static void add_process(const struct process_holders *holders, const struct profile *profile,
                        const guint *row_of_bucket, GArray *rows) {
    g_autofree const struct bucket **by_cell = buckets_by_cell(holders, profile);
    g_autofree uint32_t *row_of_cell = g_new(uint32_t, holders->cell_count + 1);
    const struct bucket *buckets = (const void *)profile->buckets->data;
    for (uint32_t i = 0; i < holders->cell_count; i++)
        row_of_cell[i] = by_cell[i] ? row_of_bucket[by_cell[i] - buckets] : NO_INDEX;
    g_autoptr(GArray) parts = list_parts(holders, profile, by_cell, row_of_cell);
    g_array_sort(parts, compare_parts);
    const struct part *all = (const void *)parts->data;
    for (guint first = 0, end = 0; first < parts->len; first = end) {
        while (end < parts->len && all[end].row == all[first].row &&
               all[end].root == all[first].root)
            end++;
        struct holder holder = sum_parts(all + first, all + end);
        struct held_row *row = &g_array_index(rows, struct held_row, all[first].row);
        holder.within = holders;
        g_array_append_val(row->holders, holder);
        row->bytes += holder.bytes;
        row->blocks += holder.blocks;
    }
    add_retained(holders, row_of_cell, rows);
}

static int compare_holders(gconstpointer left, gconstpointer right) {
    const struct holder *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int compare_rows(gconstpointer left, gconstpointer right) {
    const struct held_row *a = left, *b = right;
    return a->row.metric == METRIC_LEAKED && a->bytes != b->bytes
               ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
               : counts_compare(&a->row.counts, &b->row.counts, a->row.metric);
}

static void held_row_deinit(gpointer row) { g_array_unref(((struct held_row *)row)->holders); }

GArray *held_rows_find(const struct holders *holders, const struct profile *profile, unsigned keys,
                       enum metric metric, guint *row_of_bucket) {
    g_autofree guint *own = row_of_bucket ? NULL : g_new(guint, profile->buckets->len + 1);
    row_of_bucket = row_of_bucket ? row_of_bucket : own;
    g_autoptr(GArray) plain = rows_gather(profile, keys, metric, row_of_bucket);
    GArray *rows = g_array_new(false, false, sizeof(struct held_row));
    for (guint i = 0; i < plain->len; i++) {
        struct held_row row = {g_array_index(plain, struct row, i), i,
                               .holders = g_array_new(false, false, sizeof(struct holder))};
        g_array_append_val(rows, row);
    }
    bool are_all_at_exit = true;
    for (guint i = 0; i < holders->processes->len; i++) {
        const struct process_holders *process = holders->processes->pdata[i];
        add_process(process, profile, row_of_bucket, rows);
        are_all_at_exit &= process->at_exit;
    }
    guint remaining = 0;
    for (guint i = 0; i < rows->len; i++) {
        struct held_row row = g_array_index(rows, struct held_row, i);
        if (!row.holders->len ||
            (metric != METRIC_LEAKED && !counts_get(&row.row.counts, metric))) {
            held_row_deinit(&row);
            continue;
        }
        g_array_sort(row.holders, compare_holders);
        row.retained_bytes = MAX(row.retained_bytes, row.bytes);
        if (!are_all_at_exit) {
            row.row.counts.leaked_bytes = (double)row.bytes;
            row.row.counts.live_blocks = (double)row.blocks;
        }
        g_array_index(rows, struct held_row, remaining++) = row;
    }
    g_array_sort(g_array_set_size(rows, remaining), compare_rows);
    g_array_set_clear_func(rows, held_row_deinit);
    return rows;
}
