/* Stamps: the cycle counter where the kernel trusts it across processors, else its own clock. */
#ifndef PRELOAD_CLOCK_H
#define PRELOAD_CLOCK_H

#include <time.h>

#include "base/sys.h"

extern struct clock {
    /* The vDSO's own, since a preload may have replaced libc's with one that allocates. */
    int (*read)(clockid_t which, struct timespec *time);
    const volatile struct timespec *coarse; /* where the kernel keeps that clock, or NULL */
    bool counts_cycles;
    int64_t monotonic_offset, boot_offset; /* of the process's time namespace, in nanoseconds */
} tracer_clock;

/* About a hundredth of a second, with either source. */
enum { CLOCK_STAMPS_PER_MOMENT = 1 << 21 };

void clock_init(void);

/* In a forked child, which may be the first process of a time namespace. */
void clock_find_offset(void);

/* Now and then, in a process that logs much: looks for the coarse clock's place, or checks it. */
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

/* A value that changes with the kernel's tick, every 1 to 10 ms. Far cheaper than a stamp. */
INLINE uint64_t clock_tick(void) {
    const volatile struct timespec *time = LOAD(tracer_clock.coarse);
    return likely(time) ? (uint64_t)time->tv_sec * 1000000000 + (uint64_t)time->tv_nsec
                        : clock_ns(CLOCK_MONOTONIC_COARSE);
}

#endif
