/* What the user asked for: which allocations, grouped how, in which order. */
#ifndef ANALYZER_QUERY_QUERY_H
#define ANALYZER_QUERY_QUERY_H

#include <alloctrace/format.h>

#include "base/fail.h"
#include "query/counts.h"

enum group_key {
    BY_LINE = 1 << 0,
    BY_FUNCTION = 1 << 1,
    BY_STACK = 1 << 2,
    BY_TYPE = 1 << 3,
    BY_THREAD = 1 << 4,
    BY_REGION = 1 << 5,
    BY_MODULE = 1 << 6,
    BY_SIZE = 1 << 7,
    BY_PROCESS = 1 << 8,
    BY_ALIGNMENT = 1 << 9, /* users do not name these two */
    BY_JOB = 1 << 10,
};

#define ENTRY_LAST UINT64_MAX

enum { ALL_PHASES = (1 << PHASE_COUNT) - 1, LIMIT_UNSET = -1 };

/* What is NULL or 0 was not asked for. */
struct query {
    GRegex *focus, *ignore, *own;
    char **heaps, **threads, **debug_dirs;
    char **source_maps;      /* each "OLD=NEW" */
    GPtrArray *suppressions; /* see loading/suppressions.h */
    char *region;
    uint64_t entry;         /* of that region: from 1, or ENTRY_LAST */
    bool takes_all_threads; /* that entry holds whatever any thread or task does meanwhile */
    bool per_entry;
    bool is_inline;  /* for a prompt in the traced process: nothing is said of that as a whole */
    unsigned phases; /* a bit for each enum trace_phase */
    double from, to; /* seconds */
    bool has_to, children, all_frames;
    bool follows_calls; /* machinery and wrappers stay in the paths, though they are not shown */
    bool keeps_both;    /* allocations and CPU samples, and not only those that the metric is of */
    bool skips_peak;    /* no peak will be shown, so none needs a second pass */
    bool keeps_cells;   /* for a rerun */
    bool folds_phases;  /* only the totals of start-up and compilation will be shown */
    unsigned keys;      /* enum group_key */
    enum metric metric;
    bool has_metric;
    int limit; /* 0 is all */
    bool json;
};

#endif
