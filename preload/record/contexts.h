/* Names that a thread is inside of, such as regions. Each is one node of a tree, made once and kept
 * for good, so that a forked child can announce it anew. */
#ifndef PRELOAD_CONTEXTS_H
#define PRELOAD_CONTEXTS_H

#include <alloctrace/format.h>

#include "base/sys.h"

struct context {
    struct context *parent;
    void *companion; /* for whoever named it */
    uint64_t stamp;  /* when it was announced */
    uint32_t id, generation, depth, space;
    uint32_t missed_generation; /* of the trace that says that a pause hid an entry of the region */
    char name[];
};

/* `space` keeps the names of different users apart; those below CONTEXT_KINDS are the kinds. NULL
 * if nothing is traced. */
struct context *context_named(unsigned space, struct context *parent, const char *name,
                              size_t size);

enum { SPACE_POOL = CONTEXT_KINDS, SPACE_ITT_DOMAIN, SPACE_ITT_STRING };

/* Announced if it has to be; 0 for NULL. */
uint32_t context_id(struct context *context);

/* In the trace alone. */
void context_rename(struct context *context, const char *name, size_t size);

/* Puts this thread in that context. */
void context_switch(enum context_kind kind, struct context *context);

/* The thread now compiles that function, unless the name is empty. Returns the job to switch back
 * to. */
struct context *context_begin_job(const char *name, size_t size);

void context_begin_region(const char *name);
void context_end_region(void);

/* Ends the innermost region too, and returns it; NULL if the thread is in none. */
struct context *context_leave_region(void);

/* Recording goes on inside this thread's regions. */
void context_owe_marks(void);

/* For a runtime in which a region belongs to something else than the thread. `load` is called
 * before the thread's region changes, and `store` after. */
void contexts_keep_regions(void (*load)(void), void (*store)(void));

#endif
