/* What the tracer knows of the running thread. */
#ifndef PRELOAD_THREAD_H
#define PRELOAD_THREAD_H

#include <alloctrace/format.h>
#include <pthread.h>

#include "record/annotations.h"
#include "record/contexts.h"

enum { LANES_PER_THREAD = 2 };

struct thread {
    const struct callee *callee; /* the function that a hook is calling now: see record/call.h */
    uint32_t epoch;              /* the tracer's epoch when the thread last took the slow path */
    uint32_t lanes_in_use;
    struct lane *lanes[LANES_PER_THREAD];
    const void *last_block; /* the last block that the thread logged as allocated */
    uint32_t id;            /* in the trace */
    uint32_t generation;    /* of the process that the id and the lanes belong to */
    annotator *annotate;    /* adds a runtime's own frames to each of its stacks, or is NULL */
    uint32_t origin;        /* see record/workers.h */
    uint32_t stint;         /* the serial number of the one that it is in, or 0: record/stints.h */
    struct context *contexts[CONTEXT_KINDS];
    uint8_t events_of_resize; /* at most this many of its next events belong to a resize */
    bool resizes_unrecorded;  /* the block of the resize that is under way was never logged */
    bool has_name;            /* the program gave it a name that the kernel does not know */
};

extern _Thread_local struct thread self __attribute__((tls_model("initial-exec")));

/* An epoch that the tracer never has. */
#define EPOCH_EXPIRED UINT32_MAX

/* Makes the thread's next event take the slow path and refresh its lane. */
static inline void thread_expire(void) { self.epoch = EPOCH_EXPIRED; }

/* From now on `annotate` adds to this thread's stacks, after any interpreter's annotator. */
INLINE void thread_annotate_with(annotator *annotate) { self.annotate = annotate; }
INLINE bool thread_is_annotated_with(annotator *annotate) { return self.annotate == annotate; }

/* The region that the thread is in, or the function that it is compiling; NULL if there is none. */
INLINE struct context *thread_context(enum context_kind kind) { return self.contexts[kind]; }

/* These name a thread in the trace. The first is for a name that the kernel has too. */
void thread_rename(pthread_t thread, const char *name);
void thread_name_this(const char *name);

#endif
