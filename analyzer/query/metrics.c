#include "query/metrics.h"

struct order {
    size_t offset;
    enum metric metric;
};

static int compare_items(gconstpointer a, gconstpointer b, gpointer pointer) {
    const struct order *order = pointer;
    return counts_compare((const void *)((const char *)a + order->offset),
                          (const void *)((const char *)b + order->offset), order->metric);
}

void sort_by_counts(GArray *items, size_t offset, enum metric metric) {
    g_array_sort_with_data(items, compare_items, &(struct order){offset, metric});
}

/* An item beside its sort key. Many items lie far apart in memory, and a sort that followed the
 * pointers would wait for each. */
struct ranked {
    struct sort_key key;
    gpointer item;
};

static int compare_ranked(gconstpointer left, gconstpointer right) {
    const struct ranked *a = left, *b = right;
    return sort_key_compare(a->key, b->key);
}

void sort_pointers_by_counts(GPtrArray *items, size_t offset, enum metric metric) {
    g_autoptr(GArray) all = g_array_sized_new(false, false, sizeof(struct ranked), items->len);
    for (guint i = 0; i < items->len; i++) {
        const struct counts *counts = (const void *)((const char *)items->pdata[i] + offset);
        struct ranked each = {counts_sort_key(counts, metric), items->pdata[i]};
        g_array_append_val(all, each);
    }
    g_array_sort(all, compare_ranked);
    for (guint i = 0; i < items->len; i++)
        items->pdata[i] = g_array_index(all, struct ranked, i).item;
}
