#include "base/spans.h"

/* The index of the first span that ends after `address`. */
static size_t first_after(const struct spans *spans, uintptr_t address) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->all[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span *spans_find(const struct spans *spans, uintptr_t address) {
    size_t index = first_after(spans, address);
    return index < spans->count && spans->all[index].start <= address ? &spans->all[index] : NULL;
}

const struct span *spans_next(const struct spans *spans, uintptr_t address) {
    size_t index = first_after(spans, address);
    return index < spans->count ? &spans->all[index] : NULL;
}

void spans_deinit(struct spans *spans) {
    if (spans->all)
        pages_unmap(spans->all, spans->capacity * sizeof *spans->all);
    *spans = (struct spans){0};
}

/* Another thread may fork at any moment, so the old array is unmapped only once the new one is in
 * place. */
static bool grow(struct spans *spans) {
    struct spans old = *spans;
    size_t capacity = old.capacity ? 2 * old.capacity : PAGE_BYTES / sizeof *old.all;
    struct span *all = pages_map(capacity * sizeof *all);
    if (!all)
        return false;
    if (old.all)
        memcpy(all, old.all, old.count * sizeof *all);
    STORE(spans->all, all);
    STORE(spans->capacity, capacity);
    if (old.all)
        pages_unmap(old.all, old.capacity * sizeof *all);
    return true;
}

void spans_replace(struct spans *spans, struct span span) {
    if (span.start >= span.end || (spans->count == spans->capacity && !grow(spans)))
        return;
    size_t first = first_after(spans, span.start), rest = first, added = span.value != NULL;
    while (rest < spans->count && spans->all[rest].start < span.end)
        rest++;
    memmove(spans->all + first + added, spans->all + rest, (spans->count - rest) * sizeof span);
    if (added)
        spans->all[first] = span;
    STORE(spans->count, spans->count - (rest - first) + added);
}
