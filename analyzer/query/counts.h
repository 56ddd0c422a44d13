/* The figures of any group of allocations. All of them add up when groups are merged. */
#ifndef ANALYZER_QUERY_COUNTS_H
#define ANALYZER_QUERY_COUNTS_H

#include <stdbool.h>
#include <stdint.h>

/* Amounts are doubles, since the mean of a region's entries is a fraction. Whole amounts are exact
 * up to 2^53. */
struct counts {
    double allocations, bytes, frees, temporary;
    double peak_bytes;   /* live at the moment of the whole process's peak */
    double leaked_bytes; /* live at the end */
    double live_blocks;  /* the number of blocks in leaked_bytes */
    /* Made since a garbage collector last ran, so neither freed nor among the leaks. */
    double uncollected_bytes, uncollected_blocks;
    double kept_bytes;       /* live at the end, in buffers that a library keeps on purpose */
    double suppressed_bytes; /* live at the end, under a suppression */
    /* What a snapshot says of the blocks in leaked_bytes: see graph/graph.h. The lost ones are
     * those that are definitely or indirectly lost. */
    double lost_bytes, lost_blocks, indirectly_lost_bytes, possibly_lost_bytes;
    double rounding_bytes; /* lost to the allocator's size classes, if the allocator reports that */
    double live_rounding_bytes; /* the part of that in blocks that are live at the end */
    double padding_bytes;       /* what aligned blocks took beyond their size */
    uint64_t nanoseconds;       /* of CPU time */
    double allocations_variance, bytes_variance;
    bool is_estimate; /* the figures come from a sample by bytes, so temporaries are not known */
    /* Frees were not seen, so temporaries, peak and leaks are not known either. */
    bool frees_unknown;
    bool is_collected; /* some blocks are a garbage collector's, and die only when that runs */
    /* Some blocks are a JIT compiler's, whose frames inside it were sampled. */
    bool has_sampled_stacks;
    bool has_snapshot; /* without one, what is lost is not known */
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
    sum->uncollected_bytes += more->uncollected_bytes;
    sum->uncollected_blocks += more->uncollected_blocks;
    sum->is_collected |= more->is_collected;
    sum->kept_bytes += more->kept_bytes;
    sum->suppressed_bytes += more->suppressed_bytes;
    sum->lost_bytes += more->lost_bytes;
    sum->lost_blocks += more->lost_blocks;
    sum->indirectly_lost_bytes += more->indirectly_lost_bytes;
    sum->possibly_lost_bytes += more->possibly_lost_bytes;
    sum->has_snapshot |= more->has_snapshot;
    sum->rounding_bytes += more->rounding_bytes;
    sum->padding_bytes += more->padding_bytes;
    sum->nanoseconds += more->nanoseconds;
    sum->allocations_variance += more->allocations_variance;
    sum->bytes_variance += more->bytes_variance;
    sum->has_sampled_stacks |= more->has_sampled_stacks;
    sum->is_estimate |= more->is_estimate;
    sum->frees_unknown |= more->frees_unknown;
}

/* A peak is no sum over time, and so is not divided. */
static inline void counts_divide(struct counts *counts, uint64_t divisor) {
    double *const amounts[] = {&counts->allocations,
                               &counts->bytes,
                               &counts->frees,
                               &counts->temporary,
                               &counts->leaked_bytes,
                               &counts->live_blocks,
                               &counts->uncollected_bytes,
                               &counts->uncollected_blocks,
                               &counts->kept_bytes,
                               &counts->suppressed_bytes,
                               &counts->rounding_bytes,
                               &counts->live_rounding_bytes,
                               &counts->padding_bytes,
                               &counts->lost_bytes,
                               &counts->lost_blocks,
                               &counts->indirectly_lost_bytes,
                               &counts->possibly_lost_bytes};
    for (unsigned i = 0; i < sizeof amounts / sizeof *amounts; i++)
        *amounts[i] /= (double)divisor;
    counts->allocations_variance /= (double)divisor * (double)divisor;
    counts->bytes_variance /= (double)divisor * (double)divisor;
    counts->nanoseconds /= divisor;
}

/* Takes the live blocks out of the leaks, and returns their bytes. */
static inline double counts_excuse_leaks(struct counts *counts) {
    double bytes = counts->leaked_bytes;
    counts->leaked_bytes = counts->live_blocks = 0;
    counts->uncollected_bytes = counts->uncollected_blocks = 0;
    counts->lost_bytes = counts->lost_blocks = 0;
    counts->indirectly_lost_bytes = counts->possibly_lost_bytes = 0;
    return bytes;
}

/* Whether `a` is greater than `b` by more than the error that a sum of fractions may gather. */
static inline bool amount_exceeds(double a, double b) { return a > b + b * 0x1p-44; }

static inline bool counts_any(const struct counts *counts) {
    return counts->allocations || counts->nanoseconds;
}

#endif
