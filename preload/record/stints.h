/* Samples the stacks of a JIT compiler's allocations, under --sample-compiler.
 *
 * A stint is one call of a compiler, which a source's hook begins and ends. Every allocation in it
 * is logged, but only some have their stack walked. The others borrow the stack of the last one of
 * like size in the same stint. So the frames outside the compiler are always the block's own, and
 * with them its phase and the user's line. A SITE_BORROWED marks all these stacks. */
#ifndef PRELOAD_STINTS_H
#define PRELOAD_STINTS_H

#include "unwind/walk.h"

enum { STINT_CLASSES = 12, STINT_CHECKS = 1024 };

/* What a lane remembers of its thread's stint. It starts as zeros. */
struct stint_memory {
    uint32_t serial, generation; /* of the stint and the process that the rest is about */
    uint32_t check_count;
    uint64_t random;
    struct stint_class {
        uint32_t node, loans_left, seen;
    } classes[STINT_CLASSES];
    struct check checks[STINT_CHECKS]; /* they confirm the frames outside the hook */
};

/* Reads the setting. Call it before any source is installed. */
void stints_start(void);

/* True if the compilers' stacks are to be sampled. */
bool stints_are_wanted(void);

/* Names what a thread is running, for a runtime whose threads switch between stacks. */
typedef const void *task_reader(void);

/* Begins a stint in the hook whose CALLER_FRAME is given, unless the thread is in one already or
 * none is wanted. Returns whether it did; the hook must then call stint_end after the real
 * function. An exception may skip that call. `task` may be NULL. */
bool stint_begin(struct frame caller, task_reader *task);
void stint_end(void);

/* The compiler is about to run the program's code, such as a generated function. Allocations inside
 * this call get their own stacks. Returns what stint_resume needs after the call. */
uintptr_t stint_suspend(struct frame caller);
void stint_resume(uintptr_t outer);

struct lane;

/* The node for an allocation of a thread that is in a stint, before the thread's own annotator. */
uint32_t stint_stack(struct lane *lane, uint32_t heap, size_t size, uintptr_t pc, uintptr_t sp,
                     uintptr_t fp);

#endif
