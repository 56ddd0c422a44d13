/* A sorted index of address ranges, for symbols, units and functions alike. */
#ifndef ANALYZER_SYMBOLS_SPANS_H
#define ANALYZER_SYMBOLS_SPANS_H

#include <glib.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
    const void *value;
    unsigned rank;  /* of spans with one start, the lowest is found */
    uint64_t reach; /* the greatest end up to here */
};

GArray *spans_new(void);
void spans_add(GArray *spans, uint64_t start, uint64_t end, const void *value, unsigned rank);

/* After the last spans_add. */
void spans_sort(GArray *spans);

/* The value of the span around `address` that starts last; or NULL. */
const void *spans_find(const GArray *spans, uint64_t address);

/* The same, but NULL too if several spans are around it. */
const void *spans_find_only(const GArray *spans, uint64_t address);

#endif
