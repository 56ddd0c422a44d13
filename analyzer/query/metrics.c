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

static int compare_pointers(gconstpointer a, gconstpointer b, gpointer order) {
    return compare_items(*(const gconstpointer *)a, *(const gconstpointer *)b, order);
}

void sort_by_counts(GArray *items, size_t offset, enum metric metric) {
    g_array_sort_with_data(items, compare_items, &(struct order){offset, metric});
}

void sort_pointers_by_counts(GPtrArray *items, size_t offset, enum metric metric) {
    g_ptr_array_sort_with_data(items, compare_pointers, &(struct order){offset, metric});
}
