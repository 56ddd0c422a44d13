/* A sorted set of address ranges that do not overlap, for looking up what lies at an address. It
 * has no lock of its own, so the caller must hold one. */
#ifndef PRELOAD_SPANS_H
#define PRELOAD_SPANS_H

#include "base/sys.h"

struct span {
    uintptr_t start, end;
    const void *value;
    uint32_t code; /* its id in this process's trace, or 0 */
};

/* A set that is all zeros is empty. */
struct spans {
    struct span *all;
    size_t count, capacity;
};

/* NULL if no span holds the address. */
struct span *spans_find(const struct spans *spans, uintptr_t address);

/* The first span that ends after the address, or NULL. */
const struct span *spans_next(const struct spans *spans, uintptr_t address);

/* Empties the set, and gives its memory back. */
void spans_deinit(struct spans *spans);

/* Removes the spans that overlap `span`, and then adds `span` unless its value is NULL. */
void spans_replace(struct spans *spans, struct span span);

#endif
