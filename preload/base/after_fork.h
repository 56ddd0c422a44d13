/* The one way in which state is reset after fork. A forked child gets a trace of its own, so it
 * must forget every id of its parent's trace, and whatever belonged to the parent's other threads.
 *
 *     AFTER_FORK(forget_types) { ... }
 *
 * defines a function that the child runs when tracing starts in it, before it has a trace. They run
 * in no particular order, with signals blocked, while the parent's header can still be read. Code
 * that uses such state calls tracer_start first, so that it cannot see the parent's. */
#ifndef PRELOAD_AFTER_FORK_H
#define PRELOAD_AFTER_FORK_H

typedef void after_fork_function(void);

#define AFTER_FORK(name)                                                                           \
    static after_fork_function name;                                                               \
    __attribute__((used, section("after_fork"))) static after_fork_function *const name##_entry =  \
        name;                                                                                      \
    static void name(void)

/* The linker gathers the entries into one section, and defines its bounds. */
static inline void after_fork_run_all(void) {
    __attribute__((visibility("hidden"))) extern after_fork_function *const __start_after_fork[],
        *const __stop_after_fork[];
    for (after_fork_function *const *each = __start_after_fork; each < __stop_after_fork; each++)
        (*each)();
}

#endif
