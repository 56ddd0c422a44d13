#include "frames/demangler.h"

#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "arch/machine.h"
#include "frames/libiberty.h"

enum {
    LONGEST_MANGLED = 32 << 10, /* the C++ demangler's use of the stack grows with the name */
    GREATEST_GROWTH = 256,
    PATIENCE_NS = 100 * 1000 * 1000,
    MOST_TIMEOUTS = 10,
};

static _Thread_local struct {
    char *text;
    size_t length, capacity;
    sigjmp_buf escape;
    volatile sig_atomic_t is_running;
} attempt;

static int timeouts;

static void append(const char *piece, size_t length, void *unused) {
    if (length >= attempt.capacity - attempt.length)
        siglongjmp(attempt.escape, 1);
    if (length)
        memcpy(attempt.text + attempt.length, piece, length);
    attempt.length += length;
}

/* Abandons a demangling that takes too long. It jumps only out of libiberty, which lies in the
 * executable. Inside libc a lock may be held, so there it waits for the timer's next signal. */
static void give_up(int signal, siginfo_t *info, void *context) {
    extern const char text_start[] __asm__("__executable_start"), etext[];
    uintptr_t pc = machine_interrupted_at(context);
    if (attempt.is_running && pc >= (uintptr_t)text_start && pc < (uintptr_t)etext) {
        g_atomic_int_inc(&timeouts);
        siglongjmp(attempt.escape, 1);
    }
}

static bool start_timer(timer_t *timer) {
    struct sigaction action = {.sa_sigaction = give_up, .sa_flags = SA_SIGINFO | SA_NODEFER};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (sigaction(SIGVTALRM, &action, NULL) || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer))
        return false;
    timer_settime(*timer, 0, &(struct itimerspec){{0, PATIENCE_NS}, {0, PATIENCE_NS}}, NULL);
    return true;
}

/* Tries Rust's demangler, and then that for C++. Rust's limits its own depth. The C++ one limits
 * the length, which refuses many real names, so its limit is turned off. */
static bool try_both(const char *mangled) {
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    if (sigsetjmp(attempt.escape, false))
        return false;
    attempt.is_running = true;
    attempt.length = 0;
    if (rust_demangle_callback(mangled, options, append, NULL))
        return true;
    attempt.length = 0;
    return cplus_demangle_v3_callback(mangled, options | DMGL_NO_RECURSE_LIMIT, append, NULL);
}

char *demangler_run(const char *mangled) {
    size_t length = strlen(mangled);
    if (length > LONGEST_MANGLED || g_atomic_int_get(&timeouts) >= MOST_TIMEOUTS)
        return NULL;
    attempt.capacity = GREATEST_GROWTH * length;
    attempt.text = g_malloc(attempt.capacity);
    timer_t timer;
    bool has_timer = start_timer(&timer), succeeded = try_both(mangled);
    attempt.is_running = false;
    if (has_timer)
        timer_delete(timer);
    char *demangled = succeeded ? g_strndup(attempt.text, attempt.length) : NULL;
    g_free(attempt.text);
    return demangled;
}
