/* Disjoint ranges of addresses, in order. The caller locks. */
#ifndef PRELOAD_SPANS_H
#define PRELOAD_SPANS_H

#include "base/sys.h"

struct span {
    uintptr_t start, end;
    const void *value;
    uint32_t code; /* its id in this process's trace, or 0 */
};

/* All zeros is empty. */
struct spans {
    struct span *all;
    size_t count, capacity;
};

/* NULL if no span holds the address. */
struct span *spans_find(const struct spans *spans, uintptr_t address);

/* Removes the spans that overlap the new one, which is then added unless it has no value. */
void spans_replace(struct spans *spans, struct span span);

#endif
