#include "store/birth.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "store/clock.h"

static struct trace_birth own;

static uint64_t start_ticks(void) {
    enum { FIELDS_AFTER_NAME = 20, NS_PER_TICK = 10 * 1000 * 1000 };
    char line[512];
    sys_read_file("/proc/self/stat", line, sizeof line);
    const char *at = strrchr(line, ')');
    for (int i = 0; at && i < FIELDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    uint64_t ticks = 0;
    for (at++; *at >= '0' && *at <= '9'; at++)
        ticks = 10 * ticks + (uint64_t)(*at - '0');
    return ticks - (uint64_t)(tracer_clock.boot_offset / NS_PER_TICK);
}

/* On recent kernels, a pidfd's inode is unique to its process. The call is skipped under any
 * seccomp filter, since a filter may kill the process for a call that is newer than the filter. */
static uint64_t pidfd_inode(void) {
    enum { PIDFD_OPEN = 434 };
    struct stat status = {0};
    long fd = SYS(SYS_prctl, PR_GET_SECCOMP) == 0 ? SYS(PIDFD_OPEN, sys_pid()) : -1;
    if (fd >= 0) {
        SYS(SYS_fstat, fd, &status);
        sys_close((int)fd);
    }
    return status.st_ino;
}

void birth_find(void) {
    struct stat namespace = {0};
    sys_stat("/proc/self/ns/pid", &namespace);
    own = (struct trace_birth){namespace.st_ino, start_ticks(), pidfd_inode()};
}

const struct trace_birth *birth_of_process(void) { return &own; }

static bool may_agree(uint64_t a, uint64_t b) { return !a || !b || a == b; }

bool birth_may_be_ours(const struct trace_birth *birth) {
    return may_agree(birth->pid_namespace, own.pid_namespace) &&
           may_agree(birth->ticks, own.ticks) && may_agree(birth->inode, own.inode);
}
