/* Hooks on calls by which a program restricts itself in a way that the tracer must follow: it locks
 * its memory, of which only so much may be locked, or it forbids reading the cycle counter. */
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/maps.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/clock.h"
#include "store/tracer.h"
#include "unwind/modules.h"

static struct {
    __typeof__(mlockall) *mlockall;
    __typeof__(prctl) *prctl;
} next;

struct locking {
    bool is_dry_run;
    int flags; /* for mlock2 */
    uint64_t bytes;
};

/* The kernel merges neighbouring mappings, so one may hold both the tracer's and the program's. */
static void lock_programs_part(struct page_range mapping, void *context) {
    struct locking *locking = context;
    bool is_kernels = (intptr_t)mapping.start < 0;
    for (uintptr_t at = mapping.start; at < mapping.end && !is_kernels;) {
        struct page_range own = pages_next_own(at);
        uintptr_t end = own.start < mapping.end ? own.start : mapping.end;
        if (at < end) {
            locking->bytes += end - at;
            if (!locking->is_dry_run)
                SYS(SYS_mlock2, at, end - at, locking->flags);
        }
        at = own.end;
    }
}

/* MCL_CURRENT fails if all that is mapped exceeds the limit. This does its work without the
 * tracer's memory. It returns false, with nothing changed, if the rest exceeds the limit too. */
static bool lock_all_but_tracer(int flags) {
    struct locking locking = {.is_dry_run = true, .flags = flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0};
    if (!maps_each(lock_programs_part, &locking) || locking.bytes > sys_limit(RLIMIT_MEMLOCK))
        return false;
    if (flags & MCL_FUTURE)
        SYS(SYS_mlockall, flags & ~MCL_CURRENT);
    else
        SYS(SYS_munlockall); /* the only other way to end an earlier MCL_FUTURE */
    locking.is_dry_run = false;
    return maps_each(lock_programs_part, &locking);
}

static void unlock_tracer(void) {
    for (struct page_range own = pages_next_own(0); own.start != UINTPTR_MAX;
         own = pages_next_own(own.end))
        SYS(SYS_munlock, own.start, own.end - own.start);
}

static int traced_mlockall(int flags) {
    upcalls.resolve();
    int program_errno = errno;
    pages_avoid_locking();
    if (next.mlockall(flags) != 0 &&
        !(errno == ENOMEM && flags & MCL_CURRENT && lock_all_but_tracer(flags)))
        return -1;
    unlock_tracer();
    errno = program_errno;
    return 0;
}

static int traced_prctl(int option, ...) {
    unsigned long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    upcalls.resolve();
    if (option == PR_SET_TSC && (unsigned)words[0] == PR_TSC_SIGSEGV) {
        tracer_start(); /* A trace that goes on after exec needs the counter to find its rate. */
        clock_avoid_cycle_counter();
    }
    return next.prctl(option, words[0], words[1], words[2], words[3]);
}

EXPORT __typeof__(mlockall) mlockall __attribute__((alias("traced_mlockall")));
EXPORT __typeof__(prctl) prctl __attribute__((alias("traced_prctl")));

static void resolve(void) {
    RESOLVE_NEXT(next, mlockall);
    RESOLVE_NEXT(next, prctl);
    pages_adopt(tracer_image.start, tracer_image.end);
}

static void install(void) {
    const struct hook hooks[] = {{"mlockall", traced_mlockall}, {"prctl", traced_prctl}};
    hooks_divert_if_next(hooks, COUNT_OF(hooks));
}

static void capture(void) {
    CAPTURE(next, mlockall);
    CAPTURE(next, prctl);
}

const struct source restriction_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install};
