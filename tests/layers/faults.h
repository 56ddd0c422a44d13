/* Makes the preload's system calls fail on request. The compiler is told to include this first in
 * each file of the layers under test, where it takes the place of the call to the kernel. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include "base/sys.h"

#undef SYS_PADDED
#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    faulty_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long faulty_syscall(long number, long a, long b, long c, long d, long e, long f);

/* The system call `number` succeeds `successes` more times, and then fails with `error` for good.
 */
void faults_inject(long number, long successes, int error);
void faults_clear(void);

/* How many calls have been made to fail since faults_inject. */
long faults_count(void);

#endif
