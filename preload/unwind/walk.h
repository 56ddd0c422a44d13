/* From a frame to the node of its whole stack.
 *
 * Consecutive stacks of a thread share most outer frames. A walk steps outward by cached rules
 * until it meets a frame of the last stack, then checks in place, still outward, each word that the
 * rest of that stack was derived from. It stops at the first difference, so it never reads a slot
 * that a full walk would not. Only the frames inside the meeting point are looked up as nodes. */
#ifndef PRELOAD_WALK_H
#define PRELOAD_WALK_H

#include <alloctrace/format.h>

#include "log/stacks.h"
#include "unwind/step.h"

struct walked_frame {
    struct frame frame;
    struct landmark landmark;
};

struct known_frame {
    struct frame frame;
    struct stack stack;
    uint32_t check_count; /* the checks that vouch for all frames outside this one */
    bool needs_fp;        /* whether any of those frames was found through this one's fp */
};

struct check {
    const uintptr_t *slot;
    uintptr_t value;
};

/* All zeros is a walker that remembers nothing. */
struct walker {
    size_t depth;
    struct readable_pages pages;
    struct known_frame known[1 + TRACE_MAX_DEPTH]; /* the last stack: [0] its root, then inward */
    struct walked_frame walked[TRACE_MAX_DEPTH];   /* this walk, innermost first */
    struct check checks[3 * TRACE_MAX_DEPTH];      /* outermost first */
};

static inline void walker_forget(struct walker *walker) { walker->depth = 0; }

/* The number of checks, counted from the outermost, that are left when the first one fails. */
INLINE size_t walker_failing_checks(const struct walker *walker, const struct known_frame *known) {
    const struct check *check = walker->checks + known->check_count;
    while (check != walker->checks && *check[-1].slot == check[-1].value)
        check--;
    return (size_t)(check - walker->checks);
}

INLINE bool known_frame_is(const struct known_frame *known, struct frame frame) {
    return known->frame.sp == frame.sp && known->frame.pc == frame.pc &&
           (!known->needs_fp || known->frame.fp == frame.fp);
}

uint32_t walker_walk(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* Walks again with libunwind, and counts in the trace whether it gets to the same node. */
void walker_verify(struct walker *walker, struct frame caller, uint32_t node);

/* Whether `caller` was called, with no signal in between, by one of the tracer's own hooks. */
enum enclosure { NOT_ENCLOSED, ENCLOSED, ENCLOSED_BEYOND_SIGNAL };
enum enclosure walk_to_hook(struct frame caller);

#endif
