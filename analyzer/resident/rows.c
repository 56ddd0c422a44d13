#include "resident/rows.h"

static uint64_t weight_of(const struct block_figures *figures) {
    return figures->pinned + figures->untouched;
}

static int compare_rows(gconstpointer left, gconstpointer right) {
    const struct resident_row *a = left, *b = right;
    uint64_t first = weight_of(&a->figures), second = weight_of(&b->figures);
    return first != second ? (first < second) - (first > second)
                           : counts_compare(&a->row.counts, &b->row.counts, METRIC_LEAKED);
}

GArray *resident_rows(const struct profile *profile, unsigned keys,
                      const struct accounts *accounts) {
    g_autoptr(GHashTable) by_process = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < accounts->processes->len; i++) {
        struct account *account = &g_array_index(accounts->processes, struct account, i);
        g_hash_table_insert(by_process, (gpointer)account->process, account);
    }
    g_autoptr(GArray) all = rows_gather(profile, keys, METRIC_LEAKED, NULL);
    GArray *rows = g_array_new(false, false, sizeof(struct resident_row));
    for (guint i = 0; i < all->len; i++) {
        struct resident_row row = {g_array_index(all, struct row, i), {0}, true, true};
        for (const struct member *member = row.row.members; member; member = member->next) {
            const struct account *account =
                g_hash_table_lookup(by_process, member->bucket->process);
            struct block_figures figures = account->by_cell[member->bucket->cell];
            row.knows_pins &= account->knows_pins;
            row.knows_pages &= account->is_measured && !member->bucket->counts.is_estimate;
            row.figures.blocks += figures.blocks;
            row.figures.resident += figures.resident;
            row.figures.untouched += figures.untouched;
            row.figures.pinned += figures.pinned;
        }
        if (row.row.counts.leaked_bytes || row.figures.blocks)
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}
