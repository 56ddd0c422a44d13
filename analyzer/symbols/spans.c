#include "symbols/spans.h"

#include <stdbool.h>

GArray *spans_new(void) { return g_array_new(false, false, sizeof(struct span)); }

void spans_add(GArray *spans, uint64_t start, uint64_t end, const void *value, unsigned rank) {
    struct span span = {start, end, value, rank};
    if (start < end)
        g_array_append_val(spans, span);
}

static int compare_spans(gconstpointer left, gconstpointer right) {
    const struct span *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

void spans_sort(GArray *spans) {
    g_array_sort(spans, compare_spans);
    uint64_t reach = 0;
    for (guint i = 0; i < spans->len; i++) {
        struct span *span = &g_array_index(spans, struct span, i);
        span->reach = reach = MAX(reach, span->end);
    }
}

/* The last of the first `count` spans that is around `address`; or NULL. */
static const struct span *find_among(const struct span *all, size_t count, uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && all[low].reach > address)
        if (all[low].end > address)
            return &all[low];
    return NULL;
}

const struct span *spans_find_span(const GArray *spans, uint64_t address) {
    return find_among((const void *)spans->data, spans->len, address);
}

const void *spans_find(const GArray *spans, uint64_t address) {
    const struct span *span = spans_find_span(spans, address);
    return span ? span->value : NULL;
}

const void *spans_find_only(const GArray *spans, uint64_t address) {
    const struct span *all = (const void *)spans->data,
                      *span = find_among(all, spans->len, address);
    return span && !find_among(all, (size_t)(span - all), address) ? span->value : NULL;
}
