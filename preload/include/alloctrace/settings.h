/* The tracer's settings. The preload reads each from its environment variable, and `alloctrace
 * record` offers those that have an option. A new setting is one line here. */
#ifndef ALLOCTRACE_SETTINGS_H
#define ALLOCTRACE_SETTINGS_H

#include "alloctrace/format.h"

enum setting_kind { SETTING_IS_FLAG, SETTING_IS_SIZE, SETTING_IS_TEXT };

struct setting {
    const char *variable;
    char short_option;
    enum setting_kind kind;
    const char *option;   /* without its dashes; NULL if there is only the variable */
    const char *argument; /* what the help calls the option's value */
    const char *help;
    uint64_t least; /* the smallest size, other than 0 for none */
};

/* X(NAME, the members of struct setting from `kind` on). The variable is ALLOCTRACE_NAME. */
#define TRACE_SETTINGS(X)                                                                          \
    X(OUTPUT, SETTING_IS_TEXT, "output", "FILE",                                                   \
      "Write the trace here; takes %p pid, %n program, %h host, %r MPI rank", .short_option = 'o') \
    X(ALLOCATOR, SETTING_IS_TEXT, "allocator", "NAME",                                             \
      "Run the program on jemalloc, tcmalloc or mimalloc")                                         \
    X(PAUSED, SETTING_IS_FLAG, "paused", NULL,                                                     \
      "Record nothing until the program, or alloctrace resume, says so")                           \
    X(OBJECTS, SETTING_IS_FLAG, "objects", NULL, "Record every Python object, with its type")      \
    X(SNAPSHOT, SETTING_IS_FLAG, "snapshot", NULL,                                                 \
      "Note the pointers at exit, to tell lost blocks from reachable ones")                        \
    X(CPU, SETTING_IS_FLAG, "cpu", NULL, "Also sample each thread's stack by CPU time")            \
    X(CPU_ONLY, SETTING_IS_FLAG, "cpu-only", NULL,                                                 \
      "Only do that, so that the times are undistorted")                                           \
    X(SAMPLE_BYTES, SETTING_IS_SIZE, "sample-bytes", "N",                                          \
      "Record a sample, about one allocation in N bytes, and report estimates", .least = 1)        \
    X(SAMPLE_COMPILER, SETTING_IS_FLAG, "sample-compiler", NULL,                                   \
      "Count all of a JIT compiler's allocations, but only sample their stacks")                   \
    X(MAX_SIZE, SETTING_IS_SIZE, "max-size", "BYTES",                                              \
      "Stop tracing before a trace grows beyond this, such as 500M",                               \
      .least = TRACE_SMALLEST_MAX_SIZE)                                                            \
    X(KEEP, SETTING_IS_SIZE, "keep", "SIZE",                                                       \
      "Record for ever within this size, such as 64M, by folding old events into sums",            \
      .least = TRACE_SMALLEST_KEEP)                                                                \
    X(NO_CHILDREN, SETTING_IS_FLAG, "no-children", NULL, "Leave child processes alone")            \
    X(QUIET, SETTING_IS_FLAG)                                                                      \
    X(JULIA_DEATHS, SETTING_IS_FLAG)                                                               \
    X(VERIFY, SETTING_IS_FLAG)                                                                     \
    X(COMPILER_STACKS, SETTING_IS_FLAG)

#define SETTING_NUMBER(name, ...) SETTING_##name,
enum setting_id { TRACE_SETTINGS(SETTING_NUMBER) SETTING_COUNT };

static inline const struct setting *setting_at(enum setting_id id) {
#define SETTING_ROW(name, ...) {"ALLOCTRACE_" #name, .kind = __VA_ARGS__},
    static const struct setting settings[] = {TRACE_SETTINGS(SETTING_ROW)};
    return &settings[id];
}

#endif
