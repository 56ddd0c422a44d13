#include "snapshot/waits.h"

#include <alloctrace/snapshot_format.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>

#include "arch/interrupted.h"
#include "elf/dynamic.h"
#include "elf/image.h"
#include "record/own_signal.h"

enum { EPOLL_PWAIT2 = 441 }; /* old headers lack it */

static struct image libc;
static bool is_ending;

void waits_expect_end(void) { STORE(is_ending, true); }

void waits_init(void) {
    const struct link_map *module = dynamic_module_named("libc.so");
    if (module)
        image_find((uintptr_t)module->l_ld, &libc);
}

/* The hint is stale if the thread has gone on to another call since. In libc, a few instructions
 * may lie between the one that sets the number and the call. */
static long number_of_call(const ucontext_t *context, uint64_t hint) {
    enum { REACH_IN_LIBC = 12 };
    struct frame frame = arch_interrupted_frame(context);
    long number = (long)(hint & SNAPSHOT_HINT_NUMBER);
    if (hint && hint == snapshot_hint_of(number, frame.sp, frame.pc))
        return number;
    return arch_interrupted_call_number(context,
                                        image_contains(&libc, frame.pc) ? REACH_IN_LIBC : 0);
}

enum remedy {
    FAIL_CALL,
    REPEAT_CALL,   /* it has no deadline, or its arguments still give the right one */
    CONTINUE_CALL, /* only the kernel knows its deadline */
};

static enum remedy repeat_unless(bool has_timeout) {
    return has_timeout && !LOAD(is_ending) ? FAIL_CALL : REPEAT_CALL;
}

static enum remedy remedy_for(const ucontext_t *context, long number) {
    switch (number) {
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
        return REPEAT_CALL;
    case SYS_poll:
        return (int)arch_call_argument(context, 2) < 0 ? REPEAT_CALL : CONTINUE_CALL;
    case SYS_clock_nanosleep:
        return arch_call_argument(context, 1) & TIMER_ABSTIME ? REPEAT_CALL : CONTINUE_CALL;
    case SYS_futex:
        return ((int)arch_call_argument(context, 1) & FUTEX_CMD_MASK) == FUTEX_WAIT ? CONTINUE_CALL
                                                                                    : REPEAT_CALL;
    case SYS_nanosleep:
    case SYS_restart_syscall:
        return CONTINUE_CALL;
    /* Nobody knows how much of these calls' time is left. They fail after SIGCONT as well. */
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return repeat_unless((int)arch_call_argument(context, 3) >= 0);
    case EPOLL_PWAIT2:
    case SYS_semtimedop:
        return repeat_unless(arch_call_argument(context, 3));
    case SYS_rt_sigtimedwait:
        return repeat_unless(arch_call_argument(context, 2));
    case SYS_read: /* these get here only for a socket that has a timeout */
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
        return repeat_unless(true);
    case SYS_io_getevents:
        return repeat_unless(arch_call_argument(context, 4));
    default:
        return FAIL_CALL;
    }
}

/* A signal of the program's that came meanwhile must still end the call. */
static bool is_handler_due(const ucontext_t *context, uint64_t pending) {
    uint64_t blocked;
    memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    for (pending &= ~blocked; pending; pending &= pending - 1) {
        int number = __builtin_ctzll(pending) + 1;
        struct kernel_sigaction action = {0};
        SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
        if (number != OWN_SIGNAL && action.handler != SIG_DFL && action.handler != SIG_IGN)
            return true;
    }
    return false;
}

void waits_take_up(ucontext_t *context, uint64_t hint) {
    if (!arch_call_was_interrupted(context))
        return;
    long number = number_of_call(context, hint);
    enum remedy remedy = remedy_for(context, number);
    uint64_t pending = 0;
    SYS(SYS_rt_sigpending, &pending, sizeof pending);
    if (remedy == FAIL_CALL || is_handler_due(context, pending))
        return;
    /* A CPU sample that is due would end the continued call. The call is then made anew. */
    if (remedy == CONTINUE_CALL && !(pending >> (OWN_SIGNAL - 1) & 1))
        arch_continue_call(context);
    if (number != SYS_restart_syscall)
        arch_repeat_call(context, number);
}
