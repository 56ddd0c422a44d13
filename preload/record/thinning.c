#include "record/thinning.h"

#include "base/after_fork.h"
#include "store/clock.h"

_Thread_local uint64_t thinning_distance;
static _Thread_local uint64_t seed __attribute__((tls_model("initial-exec")));

/* There is no libm here. The error is below 1e-9. */
static double logarithm(uint64_t value) {
    int exponent = 63 - __builtin_clzll(value);
    double mantissa = (double)value / (double)((uint64_t)1 << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1), power = ratio, sum = 0;
    for (int odd = 1; odd < 20; odd += 2, power *= ratio * ratio)
        sum += power / odd;
    return 2 * sum + exponent * 0.6931471805599453;
}

static uint64_t next_distance(void) {
    enum { BITS = 52 };
    seed++;
    uint64_t uniform = (XXH3_64bits(&seed, sizeof seed) >> (64 - BITS)) + 1;
    double distance = logarithm((uint64_t)1 << BITS) - logarithm(uniform);
    return (uint64_t)(distance * (double)pause_sample_bytes);
}

void thinning_reset(void) { thinning_distance = seed = 0; }

AFTER_FORK(draw_anew) { thinning_reset(); }

SLOW bool thinning_draw(size_t size) {
    if (!pause_sample_bytes) {
        thinning_distance = UINT64_MAX;
        return false;
    }
    if (!seed) {
        seed = clock_stamp() << 24 ^ sys_tid();
        thinning_distance = next_distance();
        if (thinning_skips(size))
            return false;
    }
    thinning_distance = next_distance();
    return !allocations_off();
}
