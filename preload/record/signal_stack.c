#include "record/signal_stack.h"

#include <errno.h>
#include <sys/auxv.h>

#include "base/after_fork.h"
#include "store/tracer.h"

/* The size is for the program's handlers, which may expect the room of an ordinary stack. */
enum { STACK_BYTES = 1 << 20 };

/* How many stacks a new thread looks at, for one whose thread has ended, before it maps its own. */
enum { CANDIDATES = 16 };

/* It lies just above the stack that it describes. */
struct spare_stack {
    struct spare_stack *next; /* all of them form a circle, which tracer.lanes_lock guards */
    uint32_t tid;
    void *base;
    stack_t programs; /* what the program has set for the thread, as far as is known */
};

static struct spare_stack *circle;
static _Thread_local struct spare_stack *own __attribute__((tls_model("initial-exec")));

/* The thread that forked goes on using its stack, under another id, so no other may take it. */
AFTER_FORK(forget_parents_stacks) { circle = NULL; }

static bool thread_has_ended(const struct spare_stack *stack) {
    return SYS(SYS_tgkill, sys_pid(), stack->tid, 0) == -ESRCH;
}

static struct spare_stack *reuse_or_map(void) {
    const struct spare_stack *first = circle;
    for (int i = 0; circle && i < CANDIDATES; i++) {
        if (thread_has_ended(circle))
            return circle;
        if ((circle = circle->next) == first)
            break;
    }
    uint8_t *base = pages_map_stack(STACK_BYTES + sizeof(struct spare_stack));
    if (!base)
        return NULL;
    struct spare_stack *stack = (struct spare_stack *)(base + STACK_BYTES);
    *stack = (struct spare_stack){.next = circle ? circle->next : stack, .base = base};
    if (circle)
        circle->next = stack;
    return circle = stack;
}

/* A crash handler may get by with one stack for all threads, but samples come in several at once.
 */
static bool is_shared(const stack_t *programs) {
    for (const struct spare_stack *each = circle; each;) {
        if (each != own && each->programs.ss_sp == programs->ss_sp && !thread_has_ended(each))
            return true;
        each = each->next == circle ? NULL : each->next;
    }
    return false;
}

#ifndef AT_MINSIGSTKSZ /* old headers lack it */
#define AT_MINSIGSTKSZ 51
#endif

size_t signal_frame_bytes(void) {
    enum { IN_OLD_KERNELS = 3584 };
    int program_errno = errno;
    size_t bytes = getauxval(AT_MINSIGSTKSZ);
    errno = program_errno;
    return bytes ? bytes : IN_OLD_KERNELS;
}

/* A sample may interrupt a handler. So the stack needs room for two signal frames, and as much as a
 * third for the handler's own use. glibc's SIGSTKSZ is the size of four. */
static bool can_take_samples(const stack_t *programs) {
    enum { FRAMES = 3 };
    return programs->ss_size >= FRAMES * signal_frame_bytes() && !is_shared(programs);
}

/* Looks at the stack that the kernel has now, and puts the tracer's in its place if need be. */
static void stand_in_if_needed(void) {
    stack_t present = {0};
    SYS(SYS_sigaltstack, NULL, &present);
    if (present.ss_sp == own->base)
        return;
    own->programs = present;
    if (!can_take_samples(&present))
        SYS(SYS_sigaltstack, &((stack_t){.ss_sp = own->base, .ss_size = STACK_BYTES}), NULL);
}

bool signal_stack_provide(void) {
    int program_errno = errno;
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    if (!own && (own = reuse_or_map()))
        own->tid = sys_tid();
    if (own)
        stand_in_if_needed();
    lock_leave(&tracer.lanes_lock, mask);
    errno = program_errno;
    return own != NULL;
}

bool signal_stack_is_provided(void) { return own != NULL; }

static long exchange(const stack_t *wanted, stack_t *previous) {
    stack_t present = {0}, programs = own->programs;
    SYS(SYS_sigaltstack, NULL, &present);
    bool stands_in = present.ss_sp == own->base;
    bool is_in_handler = stands_in && present.ss_flags & SS_ONSTACK;
    /* The kernel refuses to change a stack that is in use. Untraced, this handler would be on the
     * thread's ordinary stack, and its change would succeed but be undone when it returns. */
    if (is_in_handler && programs.ss_flags & SS_DISABLE)
        wanted = NULL;
    else if (is_in_handler)
        programs.ss_flags |= SS_ONSTACK;
    long result = SYS(SYS_sigaltstack, wanted, previous);
    if (result == 0 && previous && stands_in)
        *previous = programs;
    if (wanted)
        stand_in_if_needed();
    return result;
}

long signal_stack_exchange(const stack_t *wanted, stack_t *previous) {
    int program_errno = errno;
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    long result = exchange(wanted, previous);
    lock_leave(&tracer.lanes_lock, mask);
    errno = program_errno;
    return result;
}
