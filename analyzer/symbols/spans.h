/* A sorted index of address ranges, for symbols, units and functions alike. */
#ifndef ANALYZER_SYMBOLS_SPANS_H
#define ANALYZER_SYMBOLS_SPANS_H

#include <glib.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
    const void *value;
    unsigned rank;  /* among spans with the same start, the one with the lowest rank is found */
    uint64_t reach; /* the greatest end of this span and all before it */
};

GArray *spans_new(void);
void spans_add(GArray *spans, uint64_t start, uint64_t end, const void *value, unsigned rank);

/* Call this after the last spans_add, and before a search. */
void spans_sort(GArray *spans);

/* The value of the span around `address` that starts last; or NULL. */
const void *spans_find(const GArray *spans, uint64_t address);

/* As spans_find, but returns the span itself. */
const struct span *spans_find_span(const GArray *spans, uint64_t address);

/* As spans_find, but NULL also if several spans are around the address. */
const void *spans_find_only(const GArray *spans, uint64_t address);

#endif
