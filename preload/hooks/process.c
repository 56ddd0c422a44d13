/* The end of the process. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "hooks/blocks.h"
#include "hooks/families.h"

static struct {
    __typeof__(_exit) *_exit;
    __typeof__(quick_exit) *quick_exit;
    __typeof__(fclose) *fclose;
} next;

/* Registered before the loader's own handler, this runs after every destructor. */
static void at_exit(int status, void *unused) {
    jemalloc_report();
    tracer_exit(status);
}

/* Often called from a signal handler, so jemalloc is not asked anything. */
__attribute__((noreturn)) static void traced_exit(int status) {
    families_resolve();
    tracer_exit(status);
    next._exit(status);
    __builtin_unreachable();
}

EXPORT __typeof__(_exit) _exit __attribute__((alias("traced_exit")));
EXPORT __typeof__(_Exit) _Exit __attribute__((alias("traced_exit")));

EXPORT void quick_exit(int status) {
    families_resolve();
    tracer_exit(status);
    next.quick_exit(status);
    __builtin_unreachable();
}

/* Many tools close standard error in their own exit handlers, before ours can write to it. */
EXPORT int fclose(FILE *stream) {
    families_resolve();
    if (stream == stderr)
        tracer_say_farewell();
    return next.fclose(stream);
}

void process_resolve(void) {
    RESOLVE_NEXT(next, _exit);
    RESOLVE_NEXT(next, quick_exit);
    RESOLVE_NEXT(next, fclose);
}

void process_install(void) {
    const struct hook hooks[] = {{"_exit", traced_exit}, {"_Exit", traced_exit}};
    families_divert_if_next(hooks, COUNT_OF(hooks));
    on_exit(at_exit, NULL);
    /* The tracer notices a fork only at the child's first event, which the sample itself picks. */
    if (pause_sample_bytes)
        pthread_atfork(NULL, NULL, thinning_reset);
}
