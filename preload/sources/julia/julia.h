/* Julia, from 1.10 on. No part goes by the version's number: each looks at what this Julia has.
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

/* The last sentence of every gap that an unknown Julia causes. */
#define JULIA_REMEDY "Use a Julia that the manual lists."

/* The work that the hook does only at times. One test of julia.duties skips all of it. */
enum duty {
    DUTY_PROFILE = 1,       /* the program is using Julia's profiler itself */
    DUTY_WATCH_STRINGS = 2, /* it is not known yet what a string's size means */
};

/* A hooked function of Julia's. Its hook passes on all six registers that can hold arguments, so
 * that a later Julia may add some. */
typedef void *julia_function(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                             uintptr_t fifth, uintptr_t sixth);

/* What Base.gc_num returns. @allocations is the growth of the sum of the four counts. */
struct collector_numbers {
    int64_t recent_bytes, deferred_bytes, freed_bytes;
    uint64_t from_malloc, from_realloc, from_pools, big_objects;
    uint64_t frees, collector_ns;
    int64_t earlier_bytes; /* allocated before the last collection */
    uint64_t interval;
    uint32_t collections, full_sweeps;
    uint64_t others[64]; /* more than any version has */
};

static inline uint64_t julia_allocations_in(const struct collector_numbers *numbers) {
    return numbers->from_malloc + numbers->from_realloc + numbers->from_pools +
           numbers->big_objects;
}

/* Julia turns a stack overflow into an exception. A hook calls this first, so that an overflow
 * happens while it holds no lock. */
INLINE void julia_check_stack(void) {
    enum { MARGIN = 8 << 10 };
    (void)*((volatile const char *)__builtin_frame_address(0) - MARGIN);
}

extern struct julia {
    unsigned duties;
    void (*record)(void *object, size_t size, uintptr_t type); /* the profiler's own */

    /* The functions that compiled code calls, and those that count what they get from libc. */
    struct symbol pool_allocators[3], counted_allocators[6], managed_realloc;

    uintptr_t buffer_tag;
    void *const *small_types;
    const uintptr_t *task_type, *method_type, *string_type, *symbol_type;
    const char *const *file; /* of the top-level statement that is running */
    const int *line;
    void *(*current_task)(void);
    struct collector_numbers (*collector_numbers)(void);
    void (*on_collection)(void (*callback)(int full), int enable);

    struct {
        /* Julia counts what libc gave and not what it asked for: for an array's buffer, and for a
         * block from its counted allocators. */
        bool buffer_is_usable, counted_is_usable;
        /* The profiler is told a string's length, without the length's own word and the NUL. */
        bool string_is_length;
    } sizes;
    intptr_t vector_length; /* the position of a vector's length, in words */
    char version[24];       /* for messages, such as "1.12" */
} julia;

static inline void julia_set_duty(enum duty duty, bool is_due) {
    if (is_due)
        __atomic_fetch_or(&julia.duties, duty, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(&julia.duties, ~(unsigned)duty, __ATOMIC_SEQ_CST);
}

/* Takes the profiler's argument, which for a string is the type itself and never a small tag. */
INLINE bool julia_is_string(uintptr_t type) { return type && type == *julia.string_type; }

/* ---- profiler.c ---- */

/* Makes the collector call julia_record for each object. Returns what went wrong, or NULL. */
const char *julia_take_profiler(const struct link_map *module);

/* ---- layout.c ---- */

/* Returns the name of a symbol that the checks need and this Julia lacks, or NULL. */
const char *julia_find_known_objects(const struct link_map *module);

/* Whether types, modules and symbols are confirmed to be laid out as objects.h says. This may be
 * asked while Julia is starting. */
bool julia_can_read_types(void);

/* Checks the layouts for good, and records a gap if one differs. Julia must have its types by now.
 */
void julia_decide_layout(void);

/* Calls julia_decide_layout. True if methods, expressions and vectors are confirmed too. */
bool julia_can_read_code(void);

/* ---- sizes.c ---- */

/* Fills julia.sizes in, but for what julia_watch_string learns from the first string. */
void julia_probe_sizes(const struct link_map *module);
void julia_watch_string(const void *object, size_t size, uintptr_t tag);

/* ---- heap.c: the hooks ---- */

extern struct heap julia_heap;

/* True if tracing is on, and julia_heap has its id in this process's trace. */
bool julia_started(void);

void julia_record(void *object, size_t size, uintptr_t type);
bool julia_divert_libc(const struct link_map *module);

/* ---- collector.c ---- */

/* Finds what following collections needs, or else calls julia_give_up_deaths. */
void julia_find_collector(const struct link_map *module);

/* Has the collector call the tracer. Call it once, when Julia has begun to allocate. */
void julia_watch_collections(void);

/* Makes the heap's frees unknown, and records a gap. `cause` is NULL if another gap tells of it. */
void julia_give_up_deaths(const char *cause);

/* ---- types.c ---- */

bool julia_types_reset(void);

/* The id of the type that an object's tag, or the profiler's argument, stands for; 0 if it is none.
 */
uint32_t julia_type_id(uintptr_t tag, uint32_t heap);

/* Writes as much of the type's name as fits; "" if types cannot be read. */
void julia_spell_type(uintptr_t type, char *text, size_t size);

/* The name of the function that a MethodInstance belongs to; "" if it cannot be read. */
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

/* ---- timers.c ---- */

bool julia_follow_timers(const struct link_map *module);

/* ---- roots.c ---- */

struct root_namer;

void julia_find_roots(void);
void julia_name_roots(const struct root_namer *namer);

/* ---- probe.c ---- */

/* In a forked child: true only if it is certainly the probe. */
bool julia_is_probe(void);

/* True in juliaup's `julia`, and in the `juliaup` that it starts for its own upkeep. */
bool julia_is_launcher(void);

/* ---- compiler.c ---- */

bool julia_follow_compiler(const struct link_map *module);

/* Takes any module, and hooks it if it is libjulia-codegen. */
void julia_follow_generator(const struct link_map *module);

#endif
