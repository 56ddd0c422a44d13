/* Hooks on threads: their making and their names, and for CPU samples their start and their signal
 * stacks. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <threads.h>

#include "record/own_signal.h"
#include "record/sampler.h"
#include "record/signal_stack.h"
#include "record/thread.h"
#include "snapshot/thread_state.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"

typedef void *thread_function(void *argument);

static struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(pthread_setname_np) *pthread_setname_np;
    __typeof__(sigaltstack) *sigaltstack;
} next;

static bool samples;

struct start {
    thread_function *function;
    void *argument;
};

static void *run_sampled(void *page) {
    struct start start = *(struct start *)page;
    pages_unmap(page, PAGE_BYTES);
    sampler_start_thread();
    return start.function(start.argument);
}

/* Before glibc 2.34, the functions of threads are in libpthread, which a plug-in may bring in
 * later. Returns false if it is not loaded yet. It is never unloaded. */
static bool find_thread_functions(void) {
    upcalls.resolve();
    if (LOAD(next.pthread_create))
        return true;
    const struct link_map *library = dynamic_module_named("libpthread.so");
    next.thrd_create = dynamic_find_in(library, "thrd_create").address;
    next.pthread_setname_np = dynamic_find_in(library, "pthread_setname_np").address;
    STORE(next.pthread_create, dynamic_find_in(library, "pthread_create").address);
    return library;
}

/* NULL if the thread is to start as it is. */
static struct start *prepare(thread_function *function, void *argument) {
    struct start *start = samples ? pages_map(PAGE_BYTES) : NULL;
    if (start)
        *start = (struct start){function, argument};
    return start;
}

static int finish(struct start *start, const pthread_t *thread, int error) {
    if (error && start)
        pages_unmap(start, PAGE_BYTES);
    /* The new thread may have freed the memory that its id was stored in. */
    if (!error && sys_readable((uintptr_t)thread))
        thread_state_note_new(*thread);
    own_signal_keep_once();
    return error;
}

static int traced_create(pthread_t *thread, const pthread_attr_t *attributes,
                         thread_function *function, void *argument) {
    if (!find_thread_functions())
        return ENOSYS;
    struct start *start = prepare(function, argument);
    return finish(start, thread,
                  next.pthread_create(thread, attributes, start ? run_sampled : function,
                                      start ? start : argument));
}

EXPORT __typeof__(pthread_create) pthread_create __attribute__((alias("traced_create")));

/* Its threads return an int, in the same register. */
EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
    if (!find_thread_functions())
        return thrd_error;
    struct start *start = prepare((void *)function, argument);
    return finish(start, thread,
                  next.thrd_create(thread, start ? (void *)run_sampled : (void *)function,
                                   start ? start : argument));
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    if (!find_thread_functions())
        return ENOSYS;
    int error = next.pthread_setname_np(thread, name);
    if (!error)
        thread_rename(thread, name);
    return error;
}

static int traced_sigaltstack(const stack_t *wanted, stack_t *previous) {
    upcalls.resolve();
    if (!signal_stack_is_provided()) {
        if (wanted && sys_readable((uintptr_t)wanted))
            own_signal_check_stack(wanted);
        return next.sigaltstack(wanted, previous);
    }
    long result = signal_stack_exchange(wanted, previous);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

EXPORT __typeof__(sigaltstack) sigaltstack __attribute__((alias("traced_sigaltstack")));

static void resolve(void) {
    RESOLVE_NEXT(next, sigaltstack);
    RESOLVE_NEXT(next, pthread_create);
    RESOLVE_NEXT(next, thrd_create);
    RESOLVE_NEXT(next, pthread_setname_np);
}

/* As libpthread is loaded, it takes over the signal that samples use. So it must be loaded before
 * they begin. It is taken from libc's folder, since a program may bring a glibc of its own. */
static void load_libpthread(void) {
    const char *libc = dynamic_module_named("libc.so")->l_name, *slash = strrchr(libc, '/');
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*slibpthread.so.0", slash ? (int)(slash + 1 - libc) : 0,
                   libc);
    if (dlopen(path, RTLD_LAZY))
        find_thread_functions();
    while (dlerror())
        continue;
}

static void install(void) {
    /* A program may test a weak reference to learn whether it has libpthread. */
    static const char *const names[] = {"pthread_create", "thrd_create", "pthread_setname_np"};
    if (!next.pthread_create)
        hooks_clear_weak_references(names, COUNT_OF(names));
    samples = sampler_is_wanted();
    if (!samples)
        return;
    if (!next.pthread_create)
        load_libpthread();
    hooks_divert_if_next(&(struct hook){"pthread_create", traced_create}, 1);
    hooks_divert_if_next(&(struct hook){"sigaltstack", traced_sigaltstack}, 1);
    pthread_atfork(NULL, NULL, sampler_start_thread);
    sampler_start_thread();
}

/* libc's thrd_create calls its pthread_create. */
static void capture(void) {
    CAPTURE(next, pthread_create);
    CAPTURE(next, pthread_setname_np);
    CAPTURE(next, sigaltstack);
}

const struct source thread_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install};
