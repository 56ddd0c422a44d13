/* Tells which of Julia's timing macros read the counters at a stack, and whether at its begin or at
 * its end.
 *
 * The stack says which line of timing.jl made the reading. The trace has that file's text, in which
 * each macro has two such lines. The stack also gives the user's line, but not which macro the user
 * wrote, since one macro may expand to another. That comes from the calls that the parser found. */
#ifndef ANALYZER_LOADING_TIMER_SITES_H
#define ANALYZER_LOADING_TIMER_SITES_H

#include "profile/timed.h"
#include "symbols/symbolizer.h"

enum timer_role {
    TIMER_OTHER,   /* no macro made the reading */
    TIMER_UNKNOWN, /* the stack has no lines to tell by */
    TIMER_BEGINS,
    TIMER_ENDS,
};

/* What the two readings of one entry have in common, besides their task. */
struct timer_scope {
    const struct frame *line; /* the line_key of the macro's call; NULL if the stack lacks it */
    uint32_t caller;          /* the node that called the function which holds the macro's code */
    uint32_t first_line;      /* the line in timing.jl of the reading at the begin */
};

struct timer_site {
    enum timer_role role;
    struct timer_scope scope;
    struct timed_place place; /* only at a begin */
};

struct timer_sites;

/* The symbolizer must have begun the catalog's trace. */
struct timer_sites *timer_sites_new(struct symbolizer *symbolizer, const struct catalog *catalog);
void timer_sites_free(struct timer_sites *sites);

/* Returns the site of the catalog's reading with that index. */
const struct timer_site *timer_sites_find(struct timer_sites *sites, guint index);

#endif
