/* Hooks on calls that drop root's rights or change the root folder. After them the trace may no
 * longer be opened by its name, so a descriptor is kept open first. */
#include <unistd.h>

#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/file.h"
#include "store/tracer.h"
#include "unwind/modules.h"

/* X(name, parameters, arguments...) */
#define FAMILY(X)                                                                                  \
    X(setuid, (uid_t user), user)                                                                  \
    X(seteuid, (uid_t user), user)                                                                 \
    X(setreuid, (uid_t real, uid_t user), real, user)                                              \
    X(setresuid, (uid_t real, uid_t user, uid_t saved), real, user, saved)                         \
    X(chroot, (const char *path), path)

#define MEMBER(name, parameters, ...) int(*name) parameters;
static struct { FAMILY(MEMBER) } next;

static void prepare(void) {
    upcalls.resolve();
    /* A forked worker has not begun its trace yet, and later could not. */
    if (SYS(SYS_geteuid) == 0 && tracer_start() && tracer_owns_trace()) {
        file_hold();
        modules_announce_all(false);
    }
}

#define DEFINE(name, parameters, ...)                                                              \
    EXPORT int name parameters {                                                                   \
        prepare();                                                                                 \
        return next.name(__VA_ARGS__);                                                             \
    }
FAMILY(DEFINE)

static void resolve(void) {
#define RESOLVE(name, ...) RESOLVE_NEXT(next, name);
    FAMILY(RESOLVE)
}

static void capture(void) {
#define CAPTURE_ONE(name, ...) CAPTURE(next, name);
    FAMILY(CAPTURE_ONE)
}

const struct source rights_hooks_source = {.resolve = resolve, .capture = capture};
