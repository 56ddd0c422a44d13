#include "cli/attach/waits.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "cli/attach/target.h"
#include "cli/process.h"

enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441 }; /* old headers lack them */

/* The kernel moves at least this much at once, so a smaller write that waits has moved nothing. */
enum { WHOLE_WRITE = 1024 };

static enum disturbance disturbance_of(long call, const uint64_t *arguments) {
    switch (call) {
    case SYS_write:
    case SYS_sendto:
        return arguments[2] > WHOLE_WRITE ? DISTURBS_RESULT : DISTURBS_NOTHING;
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile:
        return DISTURBS_RESULT;
    case SYS_recvfrom:
        return arguments[3] & MSG_WAITALL ? DISTURBS_RESULT : DISTURBS_NOTHING;
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL ? DISTURBS_RESULT : DISTURBS_NOTHING;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? DISTURBS_NOTHING : DISTURBS_TIMEOUT;
    case EPOLL_PWAIT2:
    case SYS_semtimedop:
        return arguments[3] ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
    case SYS_io_getevents:
    case IO_URING_ENTER:
        return DISTURBS_TIMEOUT;
    default:
        return DISTURBS_NOTHING;
    }
}

enum disturbance waits_foresee(pid_t pid, pid_t tid) {
    g_autofree char *state = target_status(pid, tid, "State");
    if (*state != 'S' && *state != 'R')
        return DISTURBS_RESULT;
    g_autofree char *text = process_read_file(pid, tid, "syscall");
    if (!g_ascii_isdigit(*text))
        return DISTURBS_WORK;
    char *next;
    long call = (long)g_ascii_strtoll(text, &next, 10);
    uint64_t arguments[6];
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        arguments[i] = g_ascii_strtoull(next, &next, 16);
    return disturbance_of(call, arguments);
}

/* These have done nothing when they fail with EINTR. The calls on sockets do that if the socket has
 * a timeout. */
static const long repeatable[] = {
    SYS_epoll_wait,     SYS_epoll_pwait, EPOLL_PWAIT2, SYS_semop,    SYS_semtimedop,
    SYS_io_getevents,   IO_URING_ENTER,  SYS_read,     SYS_readv,    SYS_write,
    SYS_writev,         SYS_recvfrom,    SYS_recvmsg,  SYS_recvmmsg, SYS_sendto,
    SYS_sendmsg,        SYS_sendmmsg,    SYS_accept,   SYS_accept4,  SYS_connect,
    SYS_rt_sigtimedwait};

void waits_take_up(struct tracee *tracee) {
    struct position position = registers_position(&tracee->registers);
    for (size_t i = 0; i < G_N_ELEMENTS(repeatable); i++) {
        if (position.call == repeatable[i] && position.result == -EINTR) {
            registers_repeat_call(&tracee->registers);
            registers_write(&tracee->registers, tracee->tid);
        }
    }
}
