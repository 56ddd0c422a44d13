/* The ways in which a process exits. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/sys.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"

static struct {
    __typeof__(_exit) *_exit;
    __typeof__(quick_exit) *quick_exit;
    __typeof__(fclose) *fclose;
} next;

static bool sees_every_exit, is_quick;

/* Registered before the loader's own handler, this runs after every destructor. */
static void at_exit(int status, void *unused) { upcalls.exit(status, false); }

/* Often called from a signal handler. */
__attribute__((noreturn)) static void traced_exit(int status) {
    upcalls.resolve();
    upcalls.exit(status, LOAD(is_quick) || !capture_is_from_libc(RETURN_ADDRESS));
    next._exit(status);
    __builtin_unreachable();
}

EXPORT __typeof__(_exit) _exit __attribute__((alias("traced_exit")));
EXPORT __typeof__(_Exit) _Exit __attribute__((alias("traced_exit")));

EXPORT void quick_exit(int status) {
    upcalls.resolve();
    STORE(is_quick, true);
    if (!sees_every_exit)
        upcalls.exit(status, true);
    next.quick_exit(status);
    __builtin_unreachable();
}

/* Many tools close standard error in their own exit handlers, before ours can write to it. */
EXPORT int fclose(FILE *stream) {
    upcalls.resolve();
    if (stream == stderr)
        upcalls.stderr_closes();
    return next.fclose(stream);
}

static void resolve(void) {
    RESOLVE_NEXT(next, _exit);
    RESOLVE_NEXT(next, quick_exit);
    RESOLVE_NEXT(next, fclose);
}

static void install(void) {
    const struct hook hooks[] = {{"_exit", traced_exit}, {"_Exit", traced_exit}};
    hooks_divert_if_next(hooks, COUNT_OF(hooks));
    if (!sees_every_exit)
        on_exit(at_exit, NULL);
}

/* A handler that is registered late would run before the program's own. But exit and quick_exit end
 * in libc's _exit, which serves instead. */
static void capture(void) {
    sees_every_exit = CAPTURE(next, _exit);
    CAPTURE(next, quick_exit);
}

const struct source exit_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install, .installs_under_sanitizer = true};
