#include "snapshot/stop.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>

#include "arch/interrupted.h"
#include "base/after_fork.h"
#include "base/threads.h"
#include "record/call.h"
#include "record/lanes.h"
#include "record/own_signal.h"
#include "store/clock.h"

enum { MAX_THREADS = 1 << 15, MILLISECOND = 1000 * 1000 };

/* A signal may arrive long after it was sent, so this is never unmapped. */
static struct stopped_thread *threads;
static size_t thread_count;

/* A thread's offer is this while it may make one. */
static struct halt awaited;

/* A futex that counts the signals that were handled. */
static uint32_t answers;

AFTER_FORK(forget_threads) { thread_count = 0; }

static void wake(uint32_t *futex) { SYS(SYS_futex, futex, FUTEX_WAKE_PRIVATE, 1); }

/* Waits on a futex, since nanosleep would make the kernel forget the deadline of a wait that the
 * signal has interrupted. */
static void wait_on(uint32_t *futex, uint32_t value, long ns) {
    SYS(SYS_futex, futex, FUTEX_WAIT_PRIVATE, value, &(struct timespec){.tv_nsec = ns});
}

/* ---- In a thread that is to stop ---- */

void halt_init(struct halt *halt, const ucontext_t *context) {
    *halt = (struct halt){.context = context,
                          .thread_pointer = (uintptr_t)__builtin_thread_pointer(),
                          .id = self.generation == tracer.generation ? self.id : 0,
                          .may_be_in_call = self.callee && self.callee != &callee_unseen};
    if (context)
        arch_interrupted_registers(context, halt->registers);
}

bool stop_is_logging(void) { return self.lanes_in_use || lock_is_mine(&tracer.catalog_lock); }

static struct stopped_thread *find_thread(uint32_t tid) {
    for (size_t i = 0, count = LOAD(thread_count); i < count; i++)
        if (threads[i].tid == tid)
            return &threads[i];
    return NULL;
}

void stop_this_thread(const ucontext_t *context) {
    struct stopped_thread *thread = find_thread(sys_tid());
    struct halt halt, *expected = &awaited;
    halt_init(&halt, context);
    struct halt *offer = stop_is_logging() ? NULL : &halt;
    if (!thread || !__atomic_compare_exchange_n(&thread->offer, &expected, offer, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    ADD(answers, 1);
    wake(&answers);
    while (offer && !LOAD(halt.is_let_go))
        SYS(SYS_futex, &halt.is_let_go, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* ---- In the thread that stops the others ---- */

/* A hook also calls small functions outside its real call, such as memcpy. A thread that sleeps in
 * lanes_hold, or in a hook which logs no block, such as that on waitpid, is as good as outside. */
bool halt_is_in_hook(const struct halt *halt) {
    enum { FARTHEST = 256, NEAR = 2 };
    struct readable_pages pages = {0};
    struct frame frame = {halt->registers[DWARF_PC] | PC_INTERRUPTED, halt->registers[DWARF_SP],
                          halt->registers[DWARF_FP]};
    int reach = halt->may_be_in_call ? FARTHEST : arch_is_at_system_call(halt->context) ? 0 : NEAR;
    for (int depth = 0; depth < reach; depth++) {
        if (image_contains(&tracer_image, frame.pc & ~PC_INTERRUPTED))
            return true;
        uint32_t rule = rules_find_quietly(frame.pc, false).rule;
        if (rule_kind(rule) == RULE_OUTERMOST)
            return false;
        if (!readable(&pages, frame.sp - RETURN_SLOT) || !step(&pages, &frame, rule))
            break;
    }
    return halt->may_be_in_call;
}

static bool add_thread(uint32_t tid, void *is_complete) {
    if (find_thread(tid))
        return true;
    *(bool *)is_complete = false;
    if (thread_count == MAX_THREADS)
        return false;
    threads[thread_count] = (struct stopped_thread){.tid = tid, .stop = THREAD_NOT_STOPPED};
    STORE(thread_count, thread_count + 1);
    return true;
}

/* True if the thread has ended, or is one of those that the kernel runs for io_uring. */
static bool runs_no_code(uint32_t tid) {
    enum { FIELDS_BEFORE_FLAGS = 7, IO_WORKER = 0x10 };
    char text[512];
    if (!threads_read_file(tid, "stat", text, sizeof text))
        return SYS(SYS_tgkill, sys_pid(), tid, 0) == -ESRCH;
    const char *at = strrchr(text, ')');
    if (at && (at[2] == 'Z' || at[2] == 'X'))
        return true;
    for (int i = 0; at && i < FIELDS_BEFORE_FLAGS; i++)
        at = strchr(at + 1, ' ');
    return at && strtoul(at, NULL, 10) & IO_WORKER;
}

static bool blocks_signal(uint32_t tid) {
    char text[4096];
    threads_read_file(tid, "status", text, sizeof text);
    const char *line = strstr(text, "\nSigBlk:");
    return line && strtoull(line + strlen("\nSigBlk:"), NULL, 16) >> (OWN_SIGNAL - 1) & 1;
}

/* A thread that blocks the signal gets none, since it would stay pending even through exec. */
static void send_signal(struct stopped_thread *thread) {
    char call[256];
    if (blocks_signal(thread->tid))
        return;
    threads_read_file(thread->tid, "syscall", call, sizeof call);
    siginfo_t info = {.si_signo = OWN_SIGNAL, .si_errno = SNAPSHOT_STOP, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)snapshot_call_hint(call);
    STORE(thread->offer, &awaited);
    thread->is_signalled =
        SYS(SYS_rt_tgsigqueueinfo, sys_pid(), thread->tid, OWN_SIGNAL, &info) == 0;
    thread->was_signalled |= thread->is_signalled;
}

static void let_go(struct halt *halt) {
    STORE(halt->is_let_go, 1);
    wake(&halt->is_let_go);
}

static void accept_offer(struct stopped_thread *thread, struct halt *halt, bool is_in_hook) {
    thread->halt = halt;
    thread->stop = is_in_hook ? THREAD_STOPPED_IN_HOOK : THREAD_STOPPED;
}

/* Takes the next step with one thread. Returns true once it is stopped or gone. */
static bool attend(struct stopped_thread *thread, bool insists) {
    if (thread->halt || thread->is_gone)
        return true;
    struct halt *offer = LOAD(thread->offer);
    if (!thread->is_signalled || offer == &awaited) {
        thread->is_gone = runs_no_code(thread->tid);
        if (!thread->is_signalled && !thread->is_gone)
            send_signal(thread);
        return thread->is_gone;
    }
    thread->is_signalled = false;
    bool is_in_hook = offer && halt_is_in_hook(offer);
    if (offer && (!is_in_hook || insists))
        accept_offer(thread, offer, is_in_hook);
    else if (offer)
        let_go(offer);
    return thread->halt;
}

/* Takes back the invitations that are still open. */
static void give_up(void) {
    for (struct stopped_thread *thread = threads; thread < threads + thread_count; thread++) {
        struct halt *offer = __atomic_exchange_n(&thread->offer, NULL, __ATOMIC_SEQ_CST);
        if (thread->is_signalled && offer && offer != &awaited)
            accept_offer(thread, offer, halt_is_in_hook(offer));
    }
}

/* A thread is in the list before its creator can be stopped. So all are stopped once a reading of
 * the list that began after the last stop shows no new one. */
static int stop_within(uint64_t patience_ns) {
    enum { PAUSE_NS = 20 * 1000, INSISTING_NS = 200 * MILLISECOND };
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    for (bool were_stopped = false;;) {
        uint32_t seen = LOAD(answers);
        uint64_t waited = clock_ns(CLOCK_MONOTONIC) - start;
        bool are_stopped = true;
        int error = threads_each(add_thread, &are_stopped);
        for (size_t i = 0; i < thread_count; i++)
            are_stopped &= attend(&threads[i], waited > patience_ns);
        if (error || (are_stopped && were_stopped) || waited > patience_ns + INSISTING_NS) {
            give_up();
            return error;
        }
        were_stopped = are_stopped;
        if (!are_stopped) {
            wait_on(&answers, seen, MILLISECOND / 4);
            sys_nap(PAUSE_NS);
        }
    }
}

/* A thread that never got the signal blocks it, and is not expected to do better. */
static bool may_do_better(void) {
    for (const struct stopped_thread *thread = threads + 1; thread < threads + thread_count;
         thread++)
        if (thread->stop != THREAD_STOPPED && thread->was_signalled && !thread->is_gone)
            return true;
    return false;
}

static int stop_anew(struct halt *own, enum thread_stop own_stop, uint64_t patience_ns) {
    threads[0] = (struct stopped_thread){.tid = sys_tid(), .stop = own_stop, .halt = own};
    STORE(thread_count, 1);
    lanes_hold(true);
    return stop_within(patience_ns);
}

const struct stopped_thread *stop_threads(struct halt *own, enum thread_stop own_stop,
                                          size_t *count) {
    enum {
        FIRST_NS = 300 * MILLISECOND,
        BREAK_NS = 50 * MILLISECOND,
        LAST_NS = 1000 * MILLISECOND
    };
    if (!threads)
        threads = pages_map_stack(MAX_THREADS * sizeof *threads);
    if (!threads) {
        *count = ENOMEM;
        return NULL;
    }
    int error = stop_anew(own, own_stop, FIRST_NS);
    /* A thread may be unable to leave its hook because it waits there for one that is stopped. */
    if (!error && may_do_better()) {
        stop_let_all_go();
        sys_nap(BREAK_NS);
        error = stop_anew(own, own_stop, LAST_NS);
    }
    if (error)
        stop_let_all_go();
    *count = error ? (size_t)error : thread_count;
    return error ? NULL : threads;
}

void stop_let_all_go(void) {
    lanes_hold(false);
    for (size_t i = 1; i < thread_count; i++)
        if (threads[i].halt)
            let_go(threads[i].halt);
    STORE(thread_count, 0);
}
