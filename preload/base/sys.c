#include "base/sys.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>

long sys_read_at(int fd, void *into, size_t size, uint64_t offset) {
    return SYS(SYS_pread64, fd, into, size, offset);
}

size_t sys_read_file(const char *path, char *into, size_t capacity) {
    int fd = sys_open(path, O_RDONLY);
    long length = 0;
    if (fd >= 0) {
        length = SYS(SYS_read, fd, into, capacity - 1);
        sys_close(fd);
    }
    if (length < 0)
        length = 0;
    into[length] = '\0';
    return (size_t)length;
}

bool sys_readable(uintptr_t address) {
    /* rt_sigprocmask reads the signal set before it checks the operation. So with an invalid
     * operation it changes nothing, and fails with EFAULT if the address is bad and with EINVAL if
     * it is good. */
    enum { NO_OPERATION = -1 };
    return address >= PAGE_BYTES &&
           SYS(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

uint64_t sys_block_signals(void) {
    uint64_t all = ~(uint64_t)0, before = 0;
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void sys_restore_signals(uint64_t mask) {
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

uint64_t sys_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

void sys_nap(long ns) {
    SYS(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = ns});
}
