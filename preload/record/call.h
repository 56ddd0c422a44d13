/* A hook's call to the real function. A block is counted once, by the outermost hook, so a hook
 * has to know whether it was reached from inside another one's call.
 *
 * The thread notes what it is calling. That note is never trusted alone, since an exception or a
 * longjmp may leave it behind, and a signal handler may find it set. So the hook's return address
 * must confirm the note, or failing that the hook's stack. */
#ifndef PRELOAD_CALL_H
#define PRELOAD_CALL_H

#include "record/thread.h"
#include "store/tracer.h"
#include "unwind/modules.h"

/* A function that may run the program's own code, as operator new runs the new-handler. Only calls
 * from this range of addresses are nested in it. */
struct callee {
    uintptr_t start, size;
};

extern const struct callee callee_allocator; /* every hook that it reaches is nested in it */
extern const struct callee callee_tracer;    /* the tracer's own work, which no exception leaves */
extern const struct callee callee_unseen;    /* the thread has not been in a hook yet */
/* No hook is nested in this one. A hook that hands out a block clears the note, which tells the
 * caller that one was reached. */
extern const struct callee callee_probe;

struct call {
    const struct callee *outer;
    bool counted;
};

struct call call_classify(uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* Decides whether this hook is the outermost. When it returns, the real functions are known. */
INLINE struct call call_prepare(struct frame caller) {
    const struct callee *outer = self.callee;
    if (likely(!outer))
        return (struct call){.counted = true};
    /* A return address in the tracer means that the real function ended in a tail call. */
    if (caller.pc - outer->start < outer->size ||
        (image_contains(&tracer_image, caller.pc) && outer != &callee_probe))
        return (struct call){outer, false};
    return call_classify(caller.pc, caller.sp, caller.fp);
}

/* True if the thread is certainly inside no other hook. */
INLINE bool call_is_outermost(void) { return !self.callee; }

INLINE void call_enter(const struct callee *callee) {
    self.callee = callee;
    SIGNAL_FENCE();
}

/* From here until call_enter is given what this returns, whatever the thread allocates is the
 * tracer's own, and is not counted. */
INLINE const struct callee *call_enter_tracer(void) {
    const struct callee *outer = self.callee;
    call_enter(&callee_tracer);
    return outer;
}

INLINE struct call call_begin(struct frame caller) {
    struct call call = call_prepare(caller);
    call_enter(&callee_allocator);
    return call;
}

/* Returns whether this hook is the one to log. */
INLINE bool call_end(struct call call) {
    SIGNAL_FENCE();
    self.callee = call.outer;
    return call.counted;
}

#endif
