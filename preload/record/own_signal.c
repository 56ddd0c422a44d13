#include "record/own_signal.h"

#include "base/sys.h"

static signal_handler *handlers[SIGNAL_SENDERS];

static void dispatch(int number, siginfo_t *info, void *context) {
    enum signal_sender sender = info->si_code == SI_TIMER   ? SENT_BY_TIMER
                                : info->si_code == SI_QUEUE ? SENT_BY_QUEUE
                                                            : SENT_BY_GLIBC;
    signal_handler *handler = LOAD(handlers[sender]);
    if (handler)
        handler(number, info, context);
}

void own_signal_keep(void) {
    const struct kernel_sigaction ours = {dispatch,
                                          SA_SIGINFO | SA_RESTART | SA_ONSTACK | ARCH_HAS_RESTORER,
                                          arch_return_from_signal, ~(uint64_t)0};
    struct kernel_sigaction present = {0};
    if (!LOAD(handlers[SENT_BY_TIMER]) && !LOAD(handlers[SENT_BY_QUEUE]))
        return;
    SYS(SYS_rt_sigaction, OWN_SIGNAL, NULL, &present, sizeof present.mask);
    if (present.handler == dispatch)
        return;
    if (present.flags & SA_SIGINFO)
        STORE(handlers[SENT_BY_GLIBC], (signal_handler *)present.handler);
    SYS(SYS_rt_sigaction, OWN_SIGNAL, &ours, NULL, sizeof ours.mask);
}

void own_signal_handle(enum signal_sender sender, signal_handler *handler) {
    STORE(handlers[sender], handler);
    own_signal_keep();
}
