#include "cli/attach/tracee.h"

#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { CALL_STOP = SIGTRAP | 0x80, EVENT_SHIFT = 8 };

bool tracee_seize(struct tracee *tracee, pid_t tid) {
    *tracee = (struct tracee){.tid = tid, .stop = TRACEE_LATE};
    /* Without this option, a thread whose tracer dies during a system call gets a SIGTRAP. */
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    tracee_interrupt(tracee);
    return true;
}

static enum tracee_stop next_stop(struct tracee *tracee, int64_t deadline) {
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)tracee->tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0) {
        if (errno != EINTR)
            return TRACEE_GONE;
        if (g_get_monotonic_time() > deadline)
            return TRACEE_LATE;
    }
    if (info.si_code != CLD_TRAPPED || !registers_read(&tracee->registers, tracee->tid)) {
        /* The parent learns of the end only when the tracer has. */
        waitid(P_PID, (id_t)tracee->tid, &info, WEXITED | WNOHANG | __WALL);
        return TRACEE_GONE;
    }
    if (info.si_status >> EVENT_SHIFT == PTRACE_EVENT_STOP)
        return (uint8_t)info.si_status == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_SUSPENDED;
    if (info.si_status == CALL_STOP)
        return TRACEE_AT_CALL;
    tracee->signal = info.si_status;
    return TRACEE_AT_SIGNAL;
}

enum tracee_stop tracee_wait(struct tracee *tracee, int64_t deadline) {
    tracee->signal = 0;
    return tracee->stop = next_stop(tracee, deadline);
}

void tracee_resume(struct tracee *tracee, bool watches_calls) {
    if (tracee->stop == TRACEE_SUSPENDED)
        ptrace(PTRACE_LISTEN, tracee->tid, NULL, NULL);
    else
        ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, NULL,
               (long)tracee->signal);
}

void tracee_interrupt(struct tracee *tracee) { ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL); }

/* Only a stopped thread can be released. One that does not stop is let go when the analyzer ends.
 */
void tracee_release(struct tracee *tracee) {
    if (tracee->stop == TRACEE_LATE) {
        tracee_interrupt(tracee);
        tracee_wait(tracee, g_get_monotonic_time() + G_USEC_PER_SEC);
    }
    ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal);
}
