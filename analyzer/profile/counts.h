/* What is counted of any group of allocations. All of it adds up. */
#ifndef ANALYZER_COUNTS_H
#define ANALYZER_COUNTS_H

#include <stdbool.h>
#include <stdint.h>

enum metric {
    METRIC_ALLOCATIONS,
    METRIC_BYTES,
    METRIC_PEAK,
    METRIC_LEAKED,
    METRIC_TEMPORARY,
    METRIC_CPU,
    METRIC_COUNT,
};

static inline const char *metric_name(enum metric metric) {
    static const char *const names[METRIC_COUNT] = {"allocations", "bytes",     "peak",
                                                    "leaked",      "temporary", "cpu"};
    return names[metric];
}

struct counts {
    uint64_t allocations, bytes, frees, temporary;
    uint64_t peak_bytes;   /* live at the moment of the whole process's peak */
    uint64_t leaked_bytes; /* live at the end */
    uint64_t live_blocks;  /* the number of blocks in leaked_bytes */
    uint64_t kept_bytes;   /* the same, but in buffers that the system's libraries mean to keep */
    uint64_t suppressed_bytes;    /* the same, but under a suppression */
    uint64_t rounding_bytes;      /* lost to the allocator's size classes, where it tells */
    uint64_t live_rounding_bytes; /* the part of that in blocks that are live at the end */
    uint64_t padding_bytes;       /* that aligned blocks took beyond their size */
    uint64_t nanoseconds;         /* of CPU time */
    double allocations_variance, bytes_variance;
    bool is_estimate;   /* from a sample by bytes; then temporaries are not known */
    bool frees_unknown; /* then frees, temporary, peak and leaks are not known either */
};

static inline void counts_add(struct counts *sum, const struct counts *more) {
    sum->allocations += more->allocations;
    sum->bytes += more->bytes;
    sum->frees += more->frees;
    sum->temporary += more->temporary;
    sum->peak_bytes += more->peak_bytes;
    sum->leaked_bytes += more->leaked_bytes;
    sum->live_blocks += more->live_blocks;
    sum->live_rounding_bytes += more->live_rounding_bytes;
    sum->kept_bytes += more->kept_bytes;
    sum->suppressed_bytes += more->suppressed_bytes;
    sum->rounding_bytes += more->rounding_bytes;
    sum->padding_bytes += more->padding_bytes;
    sum->nanoseconds += more->nanoseconds;
    sum->allocations_variance += more->allocations_variance;
    sum->bytes_variance += more->bytes_variance;
    sum->is_estimate |= more->is_estimate;
    sum->frees_unknown |= more->frees_unknown;
}

/* Amounts are then in parts of `unit`. A peak is no sum over time, and so is not divided. */
static inline void counts_divide(struct counts *counts, uint64_t divisor, uint64_t unit) {
    uint64_t *const amounts[] = {
        &counts->allocations,         &counts->bytes,           &counts->frees,
        &counts->temporary,           &counts->leaked_bytes,    &counts->kept_bytes,
        &counts->rounding_bytes,      &counts->padding_bytes,   &counts->live_blocks,
        &counts->live_rounding_bytes, &counts->suppressed_bytes};
    for (unsigned i = 0; i < sizeof amounts / sizeof *amounts; i++)
        *amounts[i] = (uint64_t)(((__uint128_t)*amounts[i] * unit + divisor / 2) / divisor);
    double factor = (double)unit / (double)divisor;
    counts->allocations_variance *= factor * factor;
    counts->bytes_variance *= factor * factor;
    counts->peak_bytes *= unit;
    counts->nanoseconds /= divisor;
}

/* Takes the live blocks out of the leaks, and returns their bytes. */
static inline uint64_t counts_excuse_leaks(struct counts *counts) {
    uint64_t bytes = counts->leaked_bytes;
    counts->leaked_bytes = counts->live_blocks = 0;
    return bytes;
}

static inline uint64_t counts_get(const struct counts *counts, enum metric metric) {
    const uint64_t values[METRIC_COUNT] = {counts->allocations, counts->bytes,
                                           counts->peak_bytes,  counts->leaked_bytes,
                                           counts->temporary,   counts->nanoseconds};
    return values[metric];
}

static inline bool counts_any(const struct counts *counts) {
    return counts->allocations || counts->nanoseconds;
}

/* For sorting: the greater by `metric` comes first, then by bytes, then by count. */
static inline int counts_compare(const struct counts *a, const struct counts *b,
                                 enum metric metric) {
    const enum metric order[] = {metric, METRIC_BYTES, METRIC_ALLOCATIONS};
    for (int i = 0; i < 3; i++)
        if (counts_get(a, order[i]) != counts_get(b, order[i]))
            return counts_get(a, order[i]) > counts_get(b, order[i]) ? -1 : 1;
    return 0;
}

#endif
