/* The tracer's clocks. A stamp is the time of an event. It comes from the cycle counter where the
 * kernel trusts that across processors, and from CLOCK_MONOTONIC elsewhere. */
#ifndef PRELOAD_CLOCK_H
#define PRELOAD_CLOCK_H

#include <time.h>

#include "base/sys.h"

HOT_EXTERN struct clock {
    /* The vDSO's clock_gettime, or the system call. Another preload may have replaced libc's
     * function with one that allocates. */
    int (*read)(clockid_t which, struct timespec *time);
    const volatile struct timespec *coarse; /* where the kernel stores its coarse time, or NULL */
    bool counts_cycles;
    int64_t monotonic_offset, boot_offset; /* of the process's time namespace, in nanoseconds */
} tracer_clock;

/* A moment is about a hundredth of a second, whichever clock the stamps come from. */
enum { CLOCK_STAMPS_PER_MOMENT = 1 << 21 };

void clock_init(void);

/* Reads the offsets of the process's time namespace. Call it again in a forked child, which may be
 * the first process of a new namespace. */
void clock_find_offset(void);

/* Call whenever a ring fills. After a few calls this searches for `tracer_clock.coarse`, which a
 * short process is thus spared, and later calls check that it is still valid. */
void clock_attend(void);

/* CLOCK_MONOTONIC is given as outside any time namespace, so that it does not jump at exec. */
uint64_t clock_ns(clockid_t which);

/* Call before any thread forbids itself the cycle counter. From then on the whole process asks the
 * kernel for the time, and converts it so that stamps go on at the same rate. */
void clock_avoid_cycle_counter(void);

uint64_t clock_stamp_from_kernel(void);

INLINE uint64_t clock_stamp(void) {
    return likely(tracer_clock.counts_cycles) ? arch_cycles() : clock_stamp_from_kernel();
}

/* The kernel's coarse time, which changes at each timer interrupt, every 1 to 10 ms. It is far
 * cheaper to read than a stamp. */
INLINE uint64_t clock_tick(void) {
    const volatile struct timespec *time = LOAD(tracer_clock.coarse);
    return likely(time) ? (uint64_t)time->tv_sec * 1000000000 + (uint64_t)time->tv_nsec
                        : clock_ns(CLOCK_MONOTONIC_COARSE);
}

#endif
