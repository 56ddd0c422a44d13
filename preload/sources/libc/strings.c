/* libc's functions that return a new string. libc's own call malloc, but mimalloc replaces them
 * with ones that do not. */
#include <stdlib.h>

#include "sources/libc/blocks.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"

static struct {
    __typeof__(strdup) *strdup;
    __typeof__(strndup) *strndup;
    __typeof__(realpath) *realpath;
} next;

static bool replaced;

static char *copied(struct call call, char *text, struct frame caller) {
    if (call_end(call) && text)
        log_block(text, strlen(text) + 1, 0, caller);
    return text;
}

/* If the functions are libc's own, the hooks pass them on by a tail call, which leaves no frame of
 * ours on the stack. */
INLINE bool bypasses_malloc(void) {
    upcalls.resolve();
    return replaced;
}

EXPORT char *strdup(const char *text) {
    if (!bypasses_malloc())
        return next.strdup(text);
    struct call call = call_begin(CALLER_FRAME);
    return copied(call, next.strdup(text), CALLER_FRAME);
}

EXPORT char *strndup(const char *text, size_t length) {
    if (!bypasses_malloc())
        return next.strndup(text, length);
    struct call call = call_begin(CALLER_FRAME);
    return copied(call, next.strndup(text, length), CALLER_FRAME);
}

EXPORT char *realpath(const char *path, char *resolved) {
    if (!bypasses_malloc() || resolved)
        return next.realpath(path, resolved);
    struct call call = call_begin(CALLER_FRAME);
    return copied(call, next.realpath(path, NULL), CALLER_FRAME);
}

static void resolve(void) {
    RESOLVE_NEXT(next, strdup);
    RESOLVE_NEXT(next, strndup);
    RESOLVE_NEXT(next, realpath);
    const struct link_map *module = dynamic_find_next("strdup").module;
    replaced =
        module == dynamic_find_next("malloc").module && module != dynamic_module_named("libc.so");
}

static void capture(void) {
    if (!replaced)
        return;
    CAPTURE(next, strdup);
    CAPTURE(next, strndup);
    CAPTURE(next, realpath);
}

const struct source string_hooks_source = {.resolve = resolve, .capture = capture};
