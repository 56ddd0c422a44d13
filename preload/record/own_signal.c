#include "record/own_signal.h"

#include "base/sys.h"
#include "record/signal_stack.h"

static signal_handler *handlers[SIGNAL_SENDERS];
static bool avoids_alternate_stacks;

static void dispatch(int number, siginfo_t *info, void *context) {
    enum signal_sender sender = info->si_code == SI_TIMER   ? SENT_BY_TIMER
                                : info->si_code == SI_QUEUE ? SENT_BY_QUEUE
                                                            : SENT_BY_GLIBC;
    signal_handler *handler = LOAD(handlers[sender]);
    if (handler)
        handler(number, info, context);
}

void own_signal_keep(void) {
    uint64_t stack =
        LOAD(avoids_alternate_stacks) && !LOAD(handlers[SENT_BY_TIMER]) ? 0 : SA_ONSTACK;
    const struct kernel_sigaction ours = {dispatch,
                                          SA_SIGINFO | SA_RESTART | stack | ARCH_HAS_RESTORER,
                                          arch_return_from_signal, ~(uint64_t)0};
    struct kernel_sigaction present = {0};
    if (!LOAD(handlers[SENT_BY_TIMER]) && !LOAD(handlers[SENT_BY_QUEUE]))
        return;
    SYS(SYS_rt_sigaction, OWN_SIGNAL, NULL, &present, sizeof present.mask);
    if (present.handler == dispatch && (present.flags & SA_ONSTACK) == stack)
        return;
    if (present.handler != dispatch && present.flags & SA_SIGINFO)
        STORE(handlers[SENT_BY_GLIBC], (signal_handler *)present.handler);
    SYS(SYS_rt_sigaction, OWN_SIGNAL, &ours, NULL, sizeof ours.mask);
}

void own_signal_keep_once(void) {
    static uint32_t done_in;
    uint32_t pid = sys_pid();
    if (__atomic_exchange_n(&done_in, pid, __ATOMIC_RELAXED) != pid)
        own_signal_keep();
}

/* Looks among the latest stacks that were set, and adds this one to them. */
static bool serves_another_thread(const void *base) {
    static struct {
        const void *base;
        uint32_t tid;
    } latest[32];
    static uint32_t count;
    uint32_t slot = ADD(count, 1) % COUNT_OF(latest), tid = sys_tid();
    STORE(latest[slot].tid, tid);
    __atomic_store_n(&latest[slot].base, base, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < COUNT_OF(latest); i++) {
        uint32_t other = LOAD(latest[i].base) == base ? LOAD(latest[i].tid) : tid;
        if (other != tid && SYS(SYS_tgkill, sys_pid(), other, 0) == 0)
            return true;
    }
    return false;
}

void own_signal_check_stack(const stack_t *programs) {
    enum { HANDLERS_BYTES = 2048 };
    if (programs->ss_flags & SS_DISABLE || LOAD(avoids_alternate_stacks) ||
        (programs->ss_size >= signal_frame_bytes() + HANDLERS_BYTES &&
         !serves_another_thread(programs->ss_sp)))
        return;
    STORE(avoids_alternate_stacks, true);
    own_signal_keep();
}

void own_signal_handle(enum signal_sender sender, signal_handler *handler) {
    STORE(handlers[sender], handler);
    own_signal_keep();
}
