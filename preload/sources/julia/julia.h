/* Julia 1.10 to 1.12.
 *
 * Every allocation of the garbage collector tests the flag of Julia's own allocation profiler, and
 * then calls one function. We keep the flag set and take that function over. What the collector
 * counts without that call, it gets from libc, where we see it by the caller. */
#ifndef PRELOAD_JULIA_H
#define PRELOAD_JULIA_H

#include "elf/dynamic.h"
#include "record/contexts.h"
#include "record/thread.h"
#include "store/tracer.h"

/* ---- attach.c: what is found in libjulia-internal ---- */

/* Julia only ever sets its flag to 0 or 1, and tests it against 0. We make it store this value
 * where it would store 0. So the hook always runs, and 1 means that the program itself is
 * profiling. */
enum { PROFILER_ON_FOR_US = 2 };

/* What Base.gc_num returns. @allocations is the growth of the sum of the four counts. */
struct collector_numbers {
    int64_t bytes[3];
    uint64_t from_malloc, from_realloc, from_pools, big_objects;
    uint64_t others[64]; /* more than any version has */
};

extern struct julia {
    int minor_version;
    int *profiler_flag;
    void (*record)(void *object, size_t size, uintptr_t type); /* the profiler's own */

    /* The functions that compiled code calls, and those that count what they get from libc. */
    struct symbol pool_allocators[3], counted_allocators[6], managed_realloc;

    uintptr_t buffer_tag;
    void *const *small_types;
    const uintptr_t *task_type, *method_type;
    const char *const *file; /* of the top-level statement that is running */
    const int *line;
    void *(*current_task)(void);
    struct collector_numbers (*collector_numbers)(void); /* NULL if this Julia has none */
    void (*on_collection)(void (*callback)(int full), int enable);
} julia;

/* ---- heap.c: the hooks ---- */

void julia_record(void *object, size_t size, uintptr_t type);
bool julia_divert_libc(const struct link_map *module);

/* ---- types.c ---- */

bool julia_types_reset(void);

/* The id of the type that an object's tag, or the profiler's argument, stands for; 0 if it is none.
 */
uint32_t julia_type_id(uintptr_t tag, uint32_t heap);

/* Whether the id is that of String. */
bool julia_is_string(uint32_t id);

/* The name of the function that a MethodInstance belongs to. */
const char *julia_function_name(uintptr_t instance);

INLINE uintptr_t julia_tag_of(const void *object) {
    return ((const uintptr_t *)object)[-1] & ~(uintptr_t)15;
}

/* ---- context.c: what a machine stack does not show ---- */

bool julia_context_reset(void);

/* Gives the file's later statements a new code id, as it has been edited. Under the catalog's lock.
 */
void julia_forget_file(const char *file);

/* Adds the top-level line, and the stack that made the current task. */
uint32_t julia_annotate(struct last_line *last_line, uint32_t node);

/* Notes a new task, which starts in the current region. `node` is the stack that made it, or 0 if
 * that is not known. */
void julia_task_made(const void *task, uint32_t node);

/* Tasks move between threads, so a region is a task's. */
void julia_keep_regions_in_tasks(void);

/* ---- statements.c ---- */

bool julia_follow_statements(const struct link_map *module);

/* ---- probe.c ---- */

/* In a forked child: true only if it is certainly the probe. */
bool julia_is_probe(void);

/* ---- compiler.c ---- */

bool julia_follow_compiler(const struct link_map *module);

#endif
