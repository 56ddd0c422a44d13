#include "faults.h"

#include <errno.h>
#include <sys/mman.h>

static long failing_number = -1, successes_left, failures;
static int failing_error;

void faults_inject(long number, long successes, int error) {
    failing_number = number;
    successes_left = successes;
    failing_error = error;
    failures = 0;
}

void faults_clear(void) { failing_number = -1; }

long faults_count(void) { return LOAD(failures); }

long faulty_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == failing_number && __atomic_sub_fetch(&successes_left, 1, __ATOMIC_RELAXED) < 0) {
        __atomic_add_fetch(&failures, 1, __ATOMIC_RELAXED);
        return -failing_error;
    }
    /* The sanitizers must see mappings come and go, so these two pass through libc. */
    if (number == SYS_mmap) {
        void *pages = mmap((void *)a, (size_t)b, (int)c, (int)d, (int)e, f);
        return pages == MAP_FAILED ? -errno : (long)pages;
    }
    if (number == SYS_munmap)
        return munmap((void *)a, (size_t)b);
    /* Every long write is cut short, as the kernel may do. */
    enum { LONGEST_WRITE = 20 * 1000 };
    if (number == SYS_pwrite64 && c > LONGEST_WRITE)
        c = LONGEST_WRITE;
    return arch_syscall(number, a, b, c, d, e, f);
}
