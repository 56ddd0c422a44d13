#include "snapshot/snapshot.h"

#include <errno.h>
#include <time.h>

#include "arch/interrupted.h"
#include "base/message.h"
#include "base/settings.h"
#include "elf/dynamic.h"
#include "record/call.h"
#include "record/own_signal.h"
#include "record/roots.h"
#include "snapshot/memory.h"
#include "snapshot/output.h"
#include "snapshot/scan.h"
#include "snapshot/thread_state.h"
#include "snapshot/waits.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/resident.h"
#include "unwind/reference.h"

enum { STACK_BYTES = 1 << 20, NAP_NS = 1000 * 1000 };

static bool is_wanted;
static struct symbol libc_exit;

/* The work is done on this stack, so that it leaves no pointers on the program's. */
static uint8_t *stack;

/* These hold the tracer's generation, so that a forked child is not bound by its parent's. */
static uint32_t ended_in, busy_in;

struct job {
    enum snapshot_moment moment;
    struct halt halt;
    enum thread_stop stop;
    bool insists;
    const void *held;
    int error;
};

/* ---- The snapshot itself ---- */

static void write_root(const void *start, size_t size, const char *module, const char *variable,
                       const char *file) {
    if (size <= UINTPTR_MAX - (uintptr_t)start)
        OUTPUT_RECORD(SNAPSHOT_ROOT, NUMBER(start), NUMBER(size), TEXT(module), TEXT(variable),
                      TEXT(file));
}

static int write_stopped(enum snapshot_moment moment, const struct stopped_thread *threads,
                         size_t count) {
    struct layout layout;
    /* A lane that logs alone would go on with its last stamp. */
    ADD(tracer.marks, 1);
    resident_sample(true);
    OUTPUT_RECORD(SNAPSHOT_BEGIN, NUMBER(clock_stamp()), NUMBER(moment));
    int error = layout_init(&layout);
    if (error)
        return error;
    memory_open();
    thread_state_lay_out(&layout, threads, count);
    layout_find_targets(&layout);
    struct scan_result scan = scan_memory(&layout);
    for (size_t i = 0; i < count; i++)
        if (!threads[i].is_gone)
            thread_state_write(&layout, &threads[i]);
    thread_state_write_modules();
    upcalls.name_roots(&(struct root_namer){write_root, memory_read});
    memory_close();
    layout_deinit(&layout);
    if (!scan.error)
        OUTPUT_RECORD(SNAPSHOT_END, NUMBER(clock_stamp()), NUMBER(pointer_output.count),
                      NUMBER(scan.unread_bytes),
                      NUMBER(scan.knows_pages ? 0 : SNAPSHOT_PAGES_UNKNOWN));
    return scan.error;
}

static int take(struct job *job) {
    /* Globals are named by their modules, also by those that no stack has passed through. */
    modules_announce_all(false);
    own_signal_keep();
    int error = output_begin();
    if (error)
        return error;
    size_t count;
    const struct stopped_thread *threads = stop_threads(&job->halt, job->stop, &count);
    error = threads ? write_stopped(job->moment, threads, count) : (int)count;
    stop_let_all_go();
    int output_failure = output_end();
    return error ? error : output_failure;
}

/* ---- One at a time ---- */

static bool claim_turn(void) {
    return __atomic_exchange_n(&busy_in, tracer.generation, __ATOMIC_SEQ_CST) != tracer.generation;
}

/* Call with signals blocked, after claim_turn. */
static void run_turn(void (*work)(void *job), struct job *job) {
    int program_errno = errno;
    if (!stack)
        stack = pages_map_stack(STACK_BYTES);
    if (stack)
        arch_call_on_stack(job, work, stack + STACK_BYTES);
    else
        job->error = ENOMEM;
    STORE(busy_in, 0);
    errno = program_errno;
}

/* ---- At the program's end ---- */

/* The frames of the tracer and of exit are left out. Their unused slots still hold what deeper
 * calls once had there, which would hide leaks. */
static void work_at_end(void *argument) {
    enum { FIRST_ARGUMENT = 5 };
    struct job *job = argument;
    uintptr_t *registers = job->halt.registers;
    reference_leave_tracer(registers, (uintptr_t)libc_exit.address, libc_exit.size);
    for (int i = 0; i < DWARF_PC; i++)
        if (i != DWARF_SP && !arch_register_is_preserved(i))
            registers[i] = i == FIRST_ARGUMENT ? (uintptr_t)job->held : 0;
    job->error = take(job);
}

bool snapshot_is_due(void) { return is_wanted && LOAD(ended_in) != tracer.generation; }

static void take_at_end(enum snapshot_moment moment, const void *held) {
    if (!snapshot_is_due() || !tracer_owns_trace() || tracer_state() != TRACER_ON ||
        __atomic_exchange_n(&ended_in, tracer.generation, __ATOMIC_SEQ_CST) == tracer.generation)
        return;
    /* A signal handler may call _exit in the middle of anything. */
    struct job job = {.moment = moment,
                      .stop = stop_is_logging() ? THREAD_STOPPED_IN_HOOK : THREAD_STOPPED,
                      .held = held};
    halt_init(&job.halt, NULL);
    if (moment == SNAPSHOT_AT_EXIT && job.halt.may_be_in_call && self.callee == &callee_allocator)
        job.stop = THREAD_STOPPED_IN_HOOK;
    uint64_t mask = sys_block_signals();
    while (!claim_turn()) {
        sys_restore_signals(mask);
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
        sys_block_signals();
    }
    waits_expect_end();
    arch_save_registers(&job.halt.registers);
    run_turn(work_at_end, &job);
    sys_restore_signals(mask);
    if (job.error == STOP_AT_MAX_SIZE)
        catalog_note("The snapshot at exit did not fit in the trace. Raise --max-size.");
    else if (job.error)
        catalog_note("The snapshot at exit could not be taken: %s. It needs /proc, two free file "
                     "descriptors and a few MiB of memory.",
                     message_for_error(job.error));
}

void snapshot_at_exit(void) { take_at_end(SNAPSHOT_AT_EXIT, NULL); }
void snapshot_at_teardown(const void *held) { take_at_end(SNAPSHOT_AT_TEARDOWN, held); }

/* ---- On request ---- */

static void work_on_request(void *argument) {
    struct job *job = argument;
    job->stop = halt_is_in_hook(&job->halt) ? THREAD_STOPPED_IN_HOOK : THREAD_STOPPED;
    if (job->stop != THREAD_STOPPED && !job->insists)
        return;
    STORE(file_header->snapshot_errno, EINPROGRESS);
    job->error = take(job);
    file_ship(false);
}

static void answer_request(const ucontext_t *context, bool insists) {
    if (!tracer_owns_trace())
        return;
    uint32_t asked = LOAD(file_header->snapshot_asked);
    struct job job = {.moment = SNAPSHOT_ON_REQUEST, .insists = insists, .error = EAGAIN};
    if (asked == LOAD(file_header->snapshot_answered))
        return;
    halt_init(&job.halt, context);
    if (tracer_state() != TRACER_ON || LOAD(file_header->ending) != TRACE_RUNNING)
        job.error = ECANCELED;
    else if (!stop_is_logging() && claim_turn())
        run_turn(work_on_request, &job);
    STORE(file_header->snapshot_errno, (uint32_t)job.error);
    STORE(file_header->snapshot_answered, asked);
}

static void handle(int number, siginfo_t *info, void *context) {
    if (info->si_errno == SNAPSHOT_STOP)
        stop_this_thread(context);
    else if (info->si_errno == SNAPSHOT_ASK || info->si_errno == SNAPSHOT_INSIST)
        answer_request(context, info->si_errno == SNAPSHOT_INSIST);
    waits_take_up(context, (uintptr_t)info->si_value.sival_ptr);
}

void snapshot_before_exec(void) {
    enum { MOST_NAPS = 100 };
    for (int i = 0;
         i < MOST_NAPS && LOAD(file_header->snapshot_asked) != LOAD(file_header->snapshot_answered);
         i++)
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
}

static bool is_installed;

void snapshot_announce(void) { STORE(file_header->snapshot_signal, is_installed ? OWN_SIGNAL : 0); }

void snapshot_install(void) {
    is_wanted = setting_is_on(SETTING_SNAPSHOT);
    libc_exit = dynamic_find_in(dynamic_module_named("libc.so"), "exit");
    thread_state_init();
    waits_init();
    own_signal_handle(SENT_BY_QUEUE, handle);
    is_installed = true;
    snapshot_announce();
}
