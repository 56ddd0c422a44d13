/* Makes unbiased estimates from a sample by bytes. A block that was picked with the chance p stands
 * for 1/p blocks like it, and adds (1 - p) / p^2 to the variance of their count. */
#ifndef ANALYZER_REPLAY_ESTIMATES_H
#define ANALYZER_REPLAY_ESTIMATES_H

#include <glib.h>
#include <math.h>

#include "replay/tally.h"

/* Estimates for all the blocks that one cell's sampled blocks stand for. All zeros without
 * sampling. */
struct estimate {
    double allocations, frees;
    double allocations_variance, bytes_variance;
};

/* Returns 1/p for a block of that size. The sampler treats each block as one byte larger, so that
 * an empty block has a chance too. */
static inline double estimate_weight(uint64_t size, uint64_t sample_bytes) {
    return -1 / expm1(-((double)size + 1) / (double)sample_bytes);
}

static inline uint64_t estimate_round(double value) { return (uint64_t)MIN(value + 0.5, 0x1p62); }

static inline void estimate_add(struct estimate *estimate, uint64_t size, double weight) {
    estimate->allocations += weight;
    estimate->allocations_variance += weight * (weight - 1);
    estimate->bytes_variance += weight * (weight - 1) * (double)size * (double)size;
}

/* Puts whole numbers into the tally. `carry` passes what was rounded off on to the next cell, so
 * that sums stay unbiased. */
static inline void estimate_finish(const struct estimate *estimate, struct tally *tally,
                                   double *carry) {
    tally->allocations = estimate_round(MAX(estimate->allocations + *carry, 1));
    tally->frees =
        estimate_round((double)tally->allocations * estimate->frees / estimate->allocations);
    *carry += estimate->allocations - (double)tally->allocations;
}

/* Returns one standard error. */
static inline double estimate_error(double variance) {
    return variance < 1 ? sqrt(variance) : round(sqrt(variance));
}

#endif
