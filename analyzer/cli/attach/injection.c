#include "cli/attach/injection.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cli/attach/obstacles.h"
#include "cli/attach/safety.h"
#include "cli/attach/seccomp.h"
#include "cli/attach/waits.h"
#include "cli/process.h"

enum {
    TICK_US = 100000,                /* how often a wait for the thread looks at the clock */
    ERRAND_US = 30 * G_USEC_PER_SEC, /* the longest wait for the end of the errand */
    LOCK_US = 10000,                 /* how long the thread waits for the loader's lock */
    RELUCTANCE_US = 100000,          /* how long threads with a timeout at stake are spared */
    SHORTEST_NAP_US = 200,
    LONGEST_NAP_US = 2000,
};

/* What the errand's memory begins with. */
struct parcel {
    struct errand_orders orders;
    char path[PATH_MAX], name[sizeof ATTACH_FUNCTION];
    struct attach_request request;
};
_Static_assert(sizeof(struct parcel) <= ERRAND_ORDERS_BYTES, "the parcel must fit");

struct injector {
    struct injection *injection;
    struct target *target;
    struct safety safety;
    struct errand_orders orders; /* what is the same for every thread */
    int64_t errno_distance, dlerror_distance;
    uint64_t code;
    const char *hindrance; /* where the last thread was that could not be used */
};

enum attempt { ATTEMPT_AGAIN, ATTEMPT_ANSWERED, ATTEMPT_FAILED };

/* Before glibc 2.34, dlopen is in libdl, which few programs load. libc has a private one, which
 * does not explain its failures. The functions on mutexes are in libpthread there, and a program
 * without that has no other thread to lock out. */
static bool find_functions(struct injector *injector) {
    enum { AS_DLOPEN = 0x80000000U }; /* glibc's __RTLD_DLOPEN */
    const struct target *target = injector->target;
    const struct target_module *libc = &target->libc,
                               *threads = target_module_with(target, "pthread_mutex_timedlock");
    if (target_address_of(target, libc, "pthread_mutex_timedlock"))
        threads = libc;
    struct errand_orders *orders = &injector->orders;
    *orders = (struct errand_orders){
        .mutex = injector->safety.load_lock,
        .unlock = target_address_of(target, threads, "pthread_mutex_unlock"),
        .open = target_address_of(target, libc, "dlopen"),
        .find = target_address_of(target, libc, "dlsym"),
        .explain = target_address_of(target, libc, "dlerror"),
        .mode = RTLD_NOW,
        .function = injector->injection->entry_point,
    };
    if (orders->mutex && orders->unlock)
        orders->lock = target_address_of(target, threads, "pthread_mutex_timedlock");
    if (!orders->open) {
        orders->open = target_address_of(target, libc, "__libc_dlopen_mode");
        orders->find = target_address_of(target, libc, "__libc_dlsym");
        orders->mode |= AS_DLOPEN;
    }
    return orders->open && orders->find;
}

/* The code goes in the unused end of the last page of a module that is never unloaded. It holds no
 * state, so it can stay there, and serve the next attach too. */
static uint64_t find_room(const struct target *target, size_t size) {
    const struct target_module *modules[] = {&target->libc, &target->loader, &target->program};
    uint64_t page = (uint64_t)getpagesize();
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        uint64_t room = -modules[i]->code_end & (page - 1);
        if (room >= size)
            return modules[i]->code_end + room - size;
    }
    return 0;
}

/* A signal that this thread neither blocks nor handles, and that does nothing then; or 0. */
static int choose_bell(const struct target *target, uint64_t frame_address) {
    static const int harmless[] = {SIGURG, SIGWINCH, SIGCHLD};
    struct errand_frame frame;
    if (!target_read(target, frame_address, &frame, sizeof frame))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        if (!(frame.signal_mask >> (harmless[i] - 1) & 1) &&
            !process_catches(target->pid, harmless[i]))
            return harmless[i];
    return 0;
}

/* The thread has just mapped the memory. Returns the bell that it will ring, or 0. */
static int give_orders(const struct injector *injector, const struct position *position) {
    uint64_t memory = (uint64_t)position->result, thread_pointer = position->thread_pointer;
    int bell = choose_bell(injector->target, position->sp);
    g_autofree struct parcel *parcel = g_new0(struct parcel, 1);
    int64_t deadline = g_get_real_time() + LOCK_US;
    struct errand_orders *orders = &parcel->orders;
    *orders = injector->orders;
    orders->deadline =
        (struct timespec){deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    orders->path = memory + offsetof(struct parcel, path);
    orders->name = memory + offsetof(struct parcel, name);
    orders->argument = memory + offsetof(struct parcel, request);
    orders->kept_int = thread_pointer + (uint64_t)injector->errno_distance;
    if (injector->dlerror_distance)
        orders->kept_word = thread_pointer + (uint64_t)injector->dlerror_distance;
    orders->bell = (uint64_t)bell;
    orders->bell_mask = bell ? (uint64_t)1 << (bell - 1) : 0;
    g_strlcpy(parcel->path, injector->injection->library, sizeof parcel->path);
    g_strlcpy(parcel->name, ATTACH_FUNCTION, sizeof parcel->name);
    parcel->request = injector->injection->request;
    bool is_given = target_write(injector->target, memory, parcel, sizeof *parcel) &&
                    target_write(injector->target, memory, "\1", 1);
    return is_given ? bell : 0;
}

/* Follows the thread from its start on the errand until it stands with its signals unblocked again,
 * and reads the parcel on the way. Returns false if the thread ended or did not get that far. */
static bool follow(const struct injector *injector, struct tracee *tracee, struct parcel *parcel) {
    int64_t deadline = g_get_monotonic_time() + ERRAND_US;
    enum errand_step last = ERRAND_ELSEWHERE;
    uint64_t memory = 0;
    int bell = 0; /* until it rings, the thread runs freely through its thousands of calls */
    for (;;) {
        tracee_resume(tracee, !bell);
        enum tracee_stop stop = tracee_wait(tracee, deadline);
        if (stop == TRACEE_GONE || stop == TRACEE_LATE)
            return false;
        struct position position = registers_position(&tracee->registers);
        /* Until it has blocked its signals, the thread has done nothing and can be called back. */
        if (stop == TRACEE_AT_SIGNAL && last == ERRAND_ELSEWHERE)
            return true;
        if (stop == TRACEE_AT_SIGNAL && tracee->signal == bell)
            bell = 0;
        enum errand_step step = errand_step_at(injector->code, position.pc);
        if (stop != TRACEE_AT_CALL || step == ERRAND_ELSEWHERE)
            continue;
        bool has_returned = step == last;
        last = step;
        if (step == ERRAND_MAPPING && has_returned && position.result > 0) {
            memory = (uint64_t)position.result;
            bell = give_orders(injector, &position);
        }
        if (step == ERRAND_UNMAPPING && !has_returned)
            target_read(injector->target, memory, parcel, sizeof *parcel);
        if (has_returned &&
            (step == ERRAND_UNBLOCKING || (step == ERRAND_BLOCKING && position.result))) {
            tracee_interrupt(tracee);
            tracee_resume(tracee, true);
            stop = tracee_wait(tracee, deadline);
            return stop != TRACEE_GONE && stop != TRACEE_LATE;
        }
    }
}

static void explain_failure(const struct injector *injector, const struct errand_orders *orders,
                            GError **error) {
    char said[512] = "";
    if (orders->complaint)
        (void)!pread(injector->target->memory, said, sizeof said - 1, (off_t)orders->complaint);
    const char *remedy =
        strstr(said, "static TLS")
            ? "Its libraries have used up the spare thread-local storage. Start it with "
              "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096, or under alloctrace record "
              "--paused."
        : orders->outcome == ERRAND_NO_FUNCTION
            ? "It has another version of the tracer loaded. Use alloctrace resume on its trace."
            : "Check that it may read and map that file and has a descriptor to spare, or start it "
              "under alloctrace record --paused.";
    g_set_error(error, ALLOCTRACE_ERROR, 0, "process %d could not load %s%s%s. %s",
                injector->target->pid, injector->injection->library, *said ? ": " : "", said,
                remedy);
}

static enum attempt send_on_errand(struct injector *injector, struct tracee *tracee,
                                   GError **error) {
    struct target *target = injector->target;
    struct registers own = tracee->registers;
    struct errand_frame frame;
    struct registers start = errand_prepare(&own, injector->code, &frame);
    size_t size;
    const uint8_t *code = errand_code(&size);
    /* Unlike the descriptor, this call respects the guard page at the end of a stack. */
    struct iovec here = {&frame, sizeof frame},
                 there = {(void *)registers_position(&start).sp, sizeof frame};
    /* A write through the descriptor fails if the process has called exec since it was opened. */
    if (!target_write(target, injector->code, code, size)) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "cannot write to the code of process %d. If it has just begun another program, "
                    "try again; otherwise start it under alloctrace record --paused.",
                    target->pid);
        return ATTEMPT_FAILED;
    }
    /* These are known only once the loader is done with libc, as it is at a safe point. */
    injector->errno_distance = target_libc_local(target, "errno");
    injector->dlerror_distance = target_libc_local(target, "__libc_dlerror_result");
    injector->hindrance = "in a C library whose errno cannot be found";
    if (!injector->errno_distance)
        return ATTEMPT_AGAIN;
    injector->hindrance = "at the end of its stack";
    if (process_vm_writev(tracee->tid, &here, 1, &there, 1, 0) != sizeof frame ||
        !registers_write(&start, tracee->tid))
        return ATTEMPT_AGAIN;
    g_autofree struct parcel *parcel = g_new0(struct parcel, 1);
    if (!follow(injector, tracee, parcel)) {
        g_set_error(
            error, ALLOCTRACE_ERROR, 0,
            tracee->stop == TRACEE_GONE
                ? "process %d ended, or began another program, while the tracer was loading."
                : "process %d is still loading the tracer, and will go on by itself. Attach "
                  "again to learn where its trace is.",
            target->pid);
        return ATTEMPT_FAILED;
    }
    /* With its own registers back, the kernel settles the interrupted call and any signals. */
    registers_write(&own, tracee->tid);
    injector->hindrance = parcel->orders.outcome == ERRAND_LOCKED_OUT
                              ? "kept from the loader by another thread"
                              : "taking signals, or unable to map 1 MiB";
    if (parcel->orders.outcome <= ERRAND_LOCKED_OUT)
        return ATTEMPT_AGAIN;
    if (parcel->orders.outcome != ERRAND_DONE) {
        explain_failure(injector, &parcel->orders, error);
        return ATTEMPT_FAILED;
    }
    parcel->request.text[sizeof parcel->request.text - 1] = '\0';
    injector->injection->request.result = parcel->request.result;
    strcpy(injector->injection->request.text, parcel->request.text);
    injector->safety.is_stale = true;
    return parcel->request.result == ATTACH_BUSY ? ATTEMPT_AGAIN : ATTEMPT_ANSWERED;
}

static enum attempt try_thread(struct injector *injector, pid_t tid, int64_t deadline,
                               GError **error) {
    struct tracee tracee;
    int64_t began = g_get_monotonic_time();
    if (!tracee_seize(&tracee, tid)) {
        int cause = errno;
        g_autofree char *state = target_status(injector->target->pid, tid, "State");
        if (cause == ESRCH || !*state || *state == 'Z' || *state == 'X')
            return ATTEMPT_AGAIN;
        obstacles_explain_denial(injector->target->pid, tid, cause, error);
        return ATTEMPT_FAILED;
    }
    enum attempt attempt = ATTEMPT_AGAIN;
    if (tracee_wait(&tracee, deadline) == TRACEE_INTERRUPTED) {
        waits_take_up(&tracee);
        injector->hindrance = safety_judge(&injector->safety, &tracee);
        if (!injector->hindrance)
            attempt = send_on_errand(injector, &tracee, error);
    }
    tracee_release(&tracee);
    injector->injection->stopped_us += g_get_monotonic_time() - began;
    return attempt;
}

/* Tries each thread once, beginning with those that it disturbs least. */
static enum attempt try_threads(struct injector *injector, enum disturbance worst, int64_t deadline,
                                GError **error) {
    pid_t pid = injector->target->pid;
    g_autoptr(GArray) tids = process_threads(pid);
    if (!obstacles_check_life(pid, error))
        return ATTEMPT_FAILED;
    enum attempt attempt = ATTEMPT_AGAIN;
    for (enum disturbance allowed = DISTURBS_NOTHING; allowed <= worst; allowed++) {
        for (guint i = 0; i < tids->len && attempt == ATTEMPT_AGAIN; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (waits_foresee(pid, tid) == allowed)
                attempt = try_thread(injector, tid, deadline, error);
        }
    }
    return attempt;
}

static bool keep_trying(struct injector *injector, GError **error) {
    struct injection *injection = injector->injection;
    int64_t began = g_get_monotonic_time(), now = began, next_risk = began + RELUCTANCE_US;
    int64_t deadline = began + (int64_t)(injection->patience * G_USEC_PER_SEC);
    do {
        /* Each stop puts a timeout off, so those stops come ever more rarely. */
        bool takes_risk = now >= MIN(next_risk, deadline - TICK_US);
        if (takes_risk)
            next_risk = now + (now - began);
        enum attempt attempt =
            try_threads(injector, takes_risk ? DISTURBS_TIMEOUT : DISTURBS_WORK, deadline, error);
        if (attempt != ATTEMPT_AGAIN)
            return attempt == ATTEMPT_ANSWERED;
        g_usleep((gulong)g_random_int_range(SHORTEST_NAP_US, LONGEST_NAP_US));
        safety_refresh(&injector->safety);
    } while ((now = g_get_monotonic_time()) < deadline);
    if (injection->request.result == ATTACH_BUSY)
        return true;
    return FAIL(error,
                "no thread of process %d came to a safe point in %g s: the last one was %s. Try "
                "again with a longer --wait, or start it under alloctrace record --paused.",
                injector->target->pid, injection->patience, injector->hindrance);
}

/* The tracer will run in every thread. Threads that have as many filters are taken to have the same
 * ones, so that few are stopped. */
static bool check_filters(struct injector *injector, GError **error) {
    pid_t pid = injector->target->pid;
    g_autoptr(GArray) tids = process_threads(pid);
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    int64_t deadline = g_get_monotonic_time() + G_USEC_PER_SEC;
    if (injector->injection->trusts_seccomp)
        return true;
    for (enum disturbance allowed = DISTURBS_NOTHING; allowed <= DISTURBS_RESULT; allowed++) {
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            void *count = GINT_TO_POINTER(target_status_number(pid, tid, "Seccomp_filters"));
            if (!target_status_number(pid, tid, "Seccomp") ||
                g_hash_table_contains(checked, count) || waits_foresee(pid, tid) > allowed)
                continue;
            struct tracee tracee;
            if (allowed == DISTURBS_RESULT)
                return FAIL(error,
                            "process %d has a seccomp filter, which cannot be read while thread %d "
                            "is in a transfer. Try again.",
                            pid, tid);
            if (!tracee_seize(&tracee, tid)) {
                obstacles_explain_denial(pid, tid, errno, error);
                return false;
            }
            if (tracee_wait(&tracee, deadline) == TRACEE_INTERRUPTED)
                waits_take_up(&tracee);
            bool is_allowed = seccomp_check(pid, &tracee, error);
            tracee_release(&tracee);
            if (!is_allowed)
                return false;
            g_hash_table_add(checked, count);
        }
    }
    return true;
}

static void on_tick(int number) {}

/* A ticking timer ends each wait for a thread. Ctrl-Z is put off, since it would freeze one. */
static bool keep_trying_with_timer(struct injector *injector, GError **error) {
    struct sigaction ticking = {.sa_handler = on_tick}, before;
    sigset_t suspending, mask;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigprocmask(SIG_BLOCK, &suspending, &mask);
    sigaction(SIGALRM, &ticking, &before);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
    bool is_answered = check_filters(injector, error) && keep_trying(injector, error);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, &before, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return is_answered;
}

bool injection_run(struct injection *injection, struct target *target, GError **error) {
    size_t size;
    errand_code(&size);
    struct injector injector = {
        .injection = injection,
        .target = target,
        .code = find_room(target, size),
        .hindrance = "in a transfer that a stop would cut short, or could not be stopped",
    };
    safety_init(&injector.safety, target);
    bool is_answered =
        find_functions(&injector) && injector.code && errand_is_possible()
            ? keep_trying_with_timer(&injector, error)
            : FAIL(error,
                   "process %d has a C library or a processor that attach cannot work with. Start "
                   "it under alloctrace record --paused.",
                   target->pid);
    safety_deinit(&injector.safety);
    return is_answered;
}
