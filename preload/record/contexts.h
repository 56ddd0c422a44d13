/* A context is something named that a thread is inside of: a region of the user's, or a job, which
 * is the compilation of one function. Contexts nest, and so form a tree. Each is made once and
 * never freed, so that a forked child can announce it in its own trace. */
#ifndef PRELOAD_CONTEXTS_H
#define PRELOAD_CONTEXTS_H

#include <alloctrace/format.h>

#include "base/sys.h"

struct context {
    struct context *parent;
    struct context *older; /* the context that was made before this one */
    void *companion;       /* for the use of whoever named it */
    uintptr_t frame;       /* likewise */
    uint64_t stamp;        /* when it was announced */
    uint32_t id;           /* 0 until this process's trace has it */
    uint32_t depth, space;
    bool is_marked_missed; /* the trace has a MARK_MISSED for this region */
    char name[];
};

/* Finds or makes the context of that name inside `parent`; NULL if nothing is traced. `space` is an
 * enum context_kind, or one of the spaces below, whose users need only a lasting object for each
 * name. */
struct context *context_named(unsigned space, struct context *parent, const char *name,
                              size_t size);

enum { SPACE_POOL = CONTEXT_KINDS, SPACE_ITT_DOMAIN, SPACE_ITT_STRING };

/* The context's id in the trace, after announcing it if need be; 0 for NULL. */
uint32_t context_id(struct context *context);

/* Gives the context another name in the trace. It is still found by its first name. */
void context_rename(struct context *context, const char *name, size_t size);

/* Puts this thread in that context, or with NULL in none of that kind. */
void context_switch(enum context_kind kind, struct context *context);

/* Notes that the thread now compiles the function of that name, unless the name is empty. Returns
 * the job to switch back to afterwards. */
struct context *context_begin_job(const char *name, size_t size);

/* Records facts about the thread's job, as lines that each begin with a line break, a key and a
 * space; docs/trace-format.md lists the keys. The job is then in the trace even if it has no event.
 */
void context_add_fact(const char *lines);

void context_begin_region(const char *name);
void context_end_region(void);

/* Ends the innermost region too, and returns it; NULL if the thread is in none. */
struct context *context_leave_region(void);

/* Notes that recording has resumed inside this thread's regions, so their ends must be marked. */
void context_owe_marks(void);

/* For a runtime in which a region belongs to a task, and not to the thread. `load` is called
 * before the thread's region changes, and `store` after. */
void contexts_share_regions(void (*load)(void), void (*store)(void));

#endif
