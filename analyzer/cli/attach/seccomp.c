#include "cli/attach/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define CALL(name)                                                                                 \
    { SYS_##name, #name }

/* What the errand, dlopen, the start of tracing and any allocation may call. */
static const struct {
    uint32_t number;
    const char *name;
} needed[] = {
    CALL(openat),
    CALL(close),
    CALL(read),
    CALL(pread64),
    CALL(pwrite64),
    CALL(write),
    CALL(fstat),
    CALL(newfstatat),
    CALL(readlinkat),
    CALL(fcntl),
    CALL(prlimit64),
    CALL(mmap),
    CALL(munmap),
    CALL(mprotect),
    CALL(madvise),
    CALL(brk),
    CALL(rt_sigaction),
    CALL(rt_sigprocmask),
    CALL(rt_sigtimedwait),
    CALL(rt_sigpending),
    CALL(getpid),
    CALL(getppid),
    CALL(gettid),
    CALL(geteuid),
    CALL(tgkill),
    CALL(prctl),
    CALL(clock_gettime),
    CALL(sched_yield),
    CALL(futex),
    CALL(membarrier),
    CALL(getdents64),
    CALL(getcwd),
    CALL(uname),
    CALL(faccessat),
    CALL(renameat),
    CALL(renameat2),
    CALL(unlinkat),
    CALL(fstatfs),
    CALL(getrandom),
    CALL(restart_syscall),
    CALL(nanosleep),
    CALL(process_vm_readv),
};

static bool is_punishment(uint32_t action) {
    action &= SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
           action == SECCOMP_RET_TRAP;
}

static bool is_taken(const struct sock_filter *jump, uint32_t value) {
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return value & jump->k;
    }
}

/* What the accumulator may hold on the ways into an instruction. */
struct knowledge {
    enum { UNREACHED, KNOWN, UNKNOWN } state;
    uint32_t value;
};

static void reach(struct knowledge *next, struct knowledge from) {
    if (next->state == UNREACHED)
        *next = from;
    else if (from.state != KNOWN || from.value != next->value)
        next->state = UNKNOWN;
}

/* True if some arguments would get the call punished. A filter only jumps forward, so one pass
 * follows all its paths. */
static bool may_punish(const struct sock_filter *filter, size_t length, uint32_t call) {
    g_autofree struct knowledge *before = g_new0(struct knowledge, length + UINT8_MAX + 1);
    before[0].state = UNKNOWN;
    for (size_t i = 0; i < length; i++) {
        const struct sock_filter *step = &filter[i];
        struct knowledge held = before[i], *next = &before[i + 1];
        if (held.state == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (BPF_RVAL(step->code) != BPF_K || is_punishment(step->k))
                return true;
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            reach(&before[MIN(i + 1 + step->k, length)], held);
        } else if (BPF_CLASS(step->code) == BPF_JMP) {
            bool is_certain = held.state == KNOWN && BPF_SRC(step->code) == BPF_K;
            if (!is_certain || is_taken(step, held.value))
                reach(next + step->jt, held);
            if (!is_certain || !is_taken(step, held.value))
                reach(next + step->jf, held);
        } else if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
                   step->k <= offsetof(struct seccomp_data, arch)) {
            reach(next, (struct knowledge){KNOWN, step->k ? SECCOMP_ARCHITECTURE : call});
        } else {
            reach(next, (struct knowledge){.state = UNKNOWN});
        }
    }
    return false;
}

bool seccomp_check(pid_t pid, const struct tracee *tracee, GError **error) {
    g_autofree struct sock_filter *filter = g_new0(struct sock_filter, BPF_MAXINSNS);
    for (long index = 0;; index++) {
        long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, index, filter);
        if (length < 0 && errno == ENOENT)
            return true;
        if (length < 0)
            return FAIL(error,
                        "process %d has a seccomp filter, which might kill it for a system call of "
                        "the tracer's, and only root outside any filter may read that. Attach as "
                        "that root; or pass --trust-seccomp if it is Docker's default filter or "
                        "systemd's @system-service.",
                        pid);
        for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
            if (may_punish(filter, (size_t)length, needed[i].number))
                return FAIL(error,
                            "process %d has a seccomp filter that may kill it for calling %s, "
                            "which the tracer needs. Start it with a filter that allows the calls "
                            "that docs/hard-cases.md lists under Sandboxes.",
                            pid, needed[i].name);
    }
}
