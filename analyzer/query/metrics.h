/* The one table of metrics: the figures that rows can be ordered by and that budgets can limit.
 * Options, columns, JSON, exports and the page all read it. A new metric is a member of struct
 * counts, the code that counts it, and a row here. */
#ifndef ANALYZER_QUERY_METRICS_H
#define ANALYZER_QUERY_METRICS_H

#include <glib.h>
#include <stddef.h>

#include "base/numbers.h"
#include "query/counts.h"

enum metric {
    METRIC_ALLOCATIONS,
    METRIC_BYTES,
    METRIC_PEAK,
    METRIC_LEAKED,
    METRIC_TEMPORARY,
    METRIC_CPU,
    METRIC_LOST,
    METRIC_COUNT,
};

enum metric_unit { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS };

struct metric_info {
    const char *name;   /* in --metric */
    const char *key;    /* in JSON and CSV, which give times in seconds */
    const char *title;  /* on the page */
    const char *column; /* its extra column in text; NULL if every table has the figure anyway */
    const char *pprof_name;
    size_t member; /* its offset in struct counts: a uint64_t for a time, and otherwise a double */
    enum metric_unit unit;
    bool needs_frees;                        /* it is unknown for a heap whose frees are not seen */
    bool needs_all_events;                   /* it is unknown in a sample by bytes */
    bool needs_snapshot;                     /* it is unknown without a snapshot of the pointers */
    bool is_in_diffs;                        /* a comparison's JSON and page show its difference */
    const char *budget_option, *budget_help; /* in `check`; NULL if it has no budget */
};

static const struct metric_info metrics[METRIC_COUNT] = {
    [METRIC_ALLOCATIONS] = {.name = "allocations",
                            .key = "allocations",
                            .title = "allocations",
                            .pprof_name = "alloc_objects",
                            .unit = UNIT_COUNT,
                            .member = offsetof(struct counts, allocations),
                            .is_in_diffs = true,
                            .budget_option = "max-allocations",
                            .budget_help = "Fail beyond this many allocations"},
    [METRIC_BYTES] = {.name = "bytes",
                      .key = "bytes",
                      .title = "bytes",
                      .pprof_name = "alloc_space",
                      .unit = UNIT_BYTES,
                      .member = offsetof(struct counts, bytes),
                      .is_in_diffs = true,
                      .budget_option = "max-bytes",
                      .budget_help = "The same for bytes allocated, such as 10M"},
    [METRIC_PEAK] = {.name = "peak",
                     .key = "peak_bytes",
                     .title = "at peak",
                     .column = "at peak",
                     .pprof_name = "peak_space",
                     .unit = UNIT_BYTES,
                     .member = offsetof(struct counts, peak_bytes),
                     .needs_frees = true,
                     .is_in_diffs = true,
                     .budget_option = "max-peak",
                     .budget_help = "The same for bytes at the peak"},
    [METRIC_LEAKED] = {.name = "leaked",
                       .key = "leaked_bytes",
                       .title = "leaked",
                       .column = "leaked",
                       .pprof_name = "inuse_space",
                       .unit = UNIT_BYTES,
                       .member = offsetof(struct counts, leaked_bytes),
                       .needs_frees = true,
                       .is_in_diffs = true,
                       .budget_option = "max-leaked",
                       .budget_help = "The same for bytes leaked"},
    [METRIC_TEMPORARY] = {.name = "temporary",
                          .key = "temporary",
                          .title = "temporary",
                          .column = "temporary",
                          .pprof_name = "temporary",
                          .unit = UNIT_COUNT,
                          .member = offsetof(struct counts, temporary),
                          .needs_frees = true,
                          .needs_all_events = true},
    [METRIC_CPU] = {.name = "cpu",
                    .key = "seconds",
                    .title = "CPU time",
                    .column = "time",
                    .pprof_name = "cpu",
                    .unit = UNIT_NANOSECONDS,
                    .member = offsetof(struct counts, nanoseconds),
                    .is_in_diffs = true},
    [METRIC_LOST] = {.name = "lost",
                     .key = "lost_bytes",
                     .title = "lost",
                     .column = "lost",
                     .pprof_name = "lost_space",
                     .unit = UNIT_BYTES,
                     .member = offsetof(struct counts, lost_bytes),
                     .needs_snapshot = true,
                     .is_in_diffs = true,
                     .budget_option = "max-lost",
                     .budget_help = "The same for bytes that nothing points to; needs a snapshot"},
};

static inline bool metric_is_time(enum metric metric) {
    return metrics[metric].unit == UNIT_NANOSECONDS;
}

/* The name of the metric's unit, for pprof and the page. */
static inline const char *metric_unit_name(enum metric metric) {
    static const char *const names[] = {
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_NANOSECONDS] = "nanoseconds"};
    return names[metrics[metric].unit];
}

typedef struct formatted formatter(double value);

/* The function that writes the metric's values for people. */
static inline formatter *metric_format(enum metric metric) {
    static formatter *const formatters[] = {
        [UNIT_COUNT] = format_amount, [UNIT_BYTES] = format_size, [UNIT_NANOSECONDS] = format_time};
    return formatters[metrics[metric].unit];
}

static inline double counts_get(const struct counts *counts, enum metric metric) {
    const void *member = (const char *)counts + metrics[metric].member;
    return metric_is_time(metric) ? (double)*(const uint64_t *)member : *(const double *)member;
}

/* False if these counts lack the frees, the events or the snapshot that the metric needs. */
static inline bool counts_know(const struct counts *counts, enum metric metric) {
    return !(metrics[metric].needs_frees && counts->frees_unknown) &&
           !(metrics[metric].needs_all_events && counts->is_estimate) &&
           !(metrics[metric].needs_snapshot && !counts->has_snapshot);
}

/* The figures by which counts are sorted: one metric, then bytes, then the count. */
struct sort_key {
    double figures[3];
};

static inline struct sort_key counts_sort_key(const struct counts *counts, enum metric metric) {
    return (struct sort_key){{counts_get(counts, metric), counts_get(counts, METRIC_BYTES),
                              counts_get(counts, METRIC_ALLOCATIONS)}};
}

/* For sorting: the greater comes first. */
static inline int sort_key_compare(struct sort_key a, struct sort_key b) {
    for (size_t i = 0; i < G_N_ELEMENTS(a.figures); i++)
        if (a.figures[i] != b.figures[i])
            return a.figures[i] > b.figures[i] ? -1 : 1;
    return 0;
}

static inline int counts_compare(const struct counts *a, const struct counts *b,
                                 enum metric metric) {
    return sort_key_compare(counts_sort_key(a, metric), counts_sort_key(b, metric));
}

/* Sorts an array of structs in the order of counts_compare. `offset` is that of the struct counts
 * in each. The sort is stable. */
void sort_by_counts(GArray *items, size_t offset, enum metric metric);
/* Sorts an array of pointers to such structs in the same way. */
void sort_pointers_by_counts(GPtrArray *items, size_t offset, enum metric metric);

#endif
