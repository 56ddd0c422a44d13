#include "record/sampler.h"

#include <errno.h>
#include <signal.h>

#include "base/message.h"
#include "record/call.h"
#include "record/events.h"
#include "record/own_signal.h"
#include "record/pause.h"
#include "record/signal_stack.h"
#include "store/catalog.h"
#include "store/file.h"

/* The kernel looks at the timer only at its tick, so each sample says what it stands for. */
enum { INTERVAL_NS = 1000 * 1000 };

static _Thread_local struct {
    struct lane *lane;
    uint64_t last_ns;    /* the thread's clock when the last sample was done */
    uint64_t handler_ns; /* what that sample took */
} thread __attribute__((tls_model("initial-exec")));

/* Such time is shown apart. It has no stack, for which a lock may be needed that the thread holds.
 */
static bool is_tracers_time(struct frame frame) {
    return self.lanes_in_use || self.callee == &callee_tracer ||
           image_contains(&tracer_image, frame.pc) || lock_is_mine(&tracer.catalog_lock);
}

static uint32_t stack_of(struct lane *lane, const ucontext_t *context) {
    struct frame frame = arch_interrupted_frame(context);
    frame.pc |= PC_INTERRUPTED;
    /* Between any two instructions, a pointer may be stale. */
    lane->walker.pages = (struct readable_pages){0};
    lane->walker.interrupted = context;
    return readable(&lane->walker.pages, frame.sp - RETURN_SLOT) ? event_stack(lane, frame)
                                                                 : stacks_cut(CUT_BAD_RULE).node;
}

static void log_sample(struct lane *lane, const ucontext_t *context, uint64_t ns) {
    bool is_tracers = is_tracers_time(arch_interrupted_frame(context));
    if ((!is_tracers && !lane_refresh(lane)) || (lane->at >= lane->limit && !lane_make_room(lane)))
        return;
    uint32_t node = is_tracers ? 0 : stack_of(lane, context);
    uint8_t *at = is_tracers ? lane->at : put_time(lane, lane->at, false);
    at = put_allocation(lane, at, NULL, thread.handler_ns + (is_tracers ? ns : 0), node);
    lane->at = put_attributes(at, (struct attributes){.sample = 1 + (is_tracers ? 0 : ns)});
    ring_commit(&lane->ring, lane->at);
}

static void take_sample(void *context) {
    int program_errno = errno;
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!all_paused())
        log_sample(thread.lane, context, start - thread.last_ns);
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ADD(file_header->sampled_ns, end - thread.last_ns);
    thread.handler_ns = end - start;
    thread.last_ns = end;
    errno = program_errno;
}

/* The signal stack may be the program's and have little room, so the work is done on the lane's. */
static void handle(int number, siginfo_t *info, void *context) {
    if (thread.lane && tracer_state() == TRACER_ON)
        arch_call_on_stack(context, take_sample, thread.lane->stack + LANE_STACK_BYTES);
}

bool sampler_is_wanted(void) { return tracer_start() && file_header->modes & MODE_CPU; }

void sampler_start_thread(void) {
    thread.lane = sampler_is_wanted() ? lane_acquire() : NULL;
    if (!thread.lane)
        return;
    if (!signal_stack_provide()) {
        catalog_note("A thread has no CPU samples, because there was no memory for a signal stack. "
                     "See ulimit -v.");
        return;
    }
    own_signal_handle(SENT_BY_TIMER, handle);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = OWN_SIGNAL,
                             ._sigev_un._tid = (pid_t)sys_tid()};
    int timer = 0;
    long result = SYS(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    if (result < 0) {
        catalog_note(
            "A thread has no CPU samples, because the kernel gave no timer: %s. See ulimit -i.",
            message_for_error((int)-result));
        return;
    }
    thread.lane->timer = timer + 1;
    thread.last_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread.handler_ns = 0;
    uint64_t signal = (uint64_t)1 << (OWN_SIGNAL - 1);
    SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &signal, NULL, sizeof signal);
    struct timespec interval = {.tv_nsec = INTERVAL_NS};
    SYS(SYS_timer_settime, timer, 0, &((struct itimerspec){interval, interval}), NULL);
}
