/* Walks a thread's stack from a frame outward, and returns the node that stands for the whole
 * stack.
 *
 * Consecutive stacks of a thread share most outer frames. A walk steps outward by cached rules
 * until it meets a frame of the last stack. From there on it only runs checks: each compares a word
 * of the stack with the value that the last walk read there. Checks also go outward and stop at the
 * first difference, so they never read a word that a full walk would not. Only the frames inside
 * the meeting point are looked up as nodes.
 *
 * Loops make the same few stacks over and over. A stack that was walked twice from the same frame,
 * after the same previous stack, becomes a habit. From then on it is recognized by its checks
 * alone. */
#ifndef PRELOAD_WALK_H
#define PRELOAD_WALK_H

#include <alloctrace/format.h>

#include "store/stacks.h"
#include "unwind/step.h"

struct walked_frame {
    struct frame frame;
    struct landmark landmark;
};

struct known_frame {
    struct frame frame;
    struct stack stack;
    uint32_t check_count; /* how many checks confirm the frames outside this one */
    bool needs_fp;        /* whether any of those frames was found through this one's fp */
};

struct check {
    const uintptr_t *slot;
    uintptr_t value;
};

/* A whole stack that keeps coming back, with its own copy of the checks. */
struct habit {
    struct frame frame;
    uint32_t node;
    uint32_t candidate; /* the node of the last walk that hashed to this slot */
    uint16_t first_check, check_count;
    bool needs_fp;
};

enum { HABITS = 1024, HABIT_CHECKS = 8192, NEAR_LANDMARKS = 1024 };

/* One thread's memory of its recent stacks. A walker that is all zeros remembers nothing. */
struct walker {
    size_t depth;
    uint32_t last_node, habit_checks_used;
    const ucontext_t *interrupted; /* the signal's context in a CPU sample; NULL in a hook */
    struct readable_pages pages;
    struct habit habits[HABITS];
    /* A private cache in front of rules_table. A step cannot begin until its rule is found, and
     * this takes half the time. */
    struct near_landmark {
        uintptr_t pc;
        struct landmark landmark;
    } near[NEAR_LANDMARKS];
    struct known_frame known[1 + TRACE_MAX_DEPTH]; /* the last stack: [0] its root, then inward */
    struct walked_frame walked[TRACE_MAX_DEPTH];   /* this walk, innermost first */
    struct check checks[3 * TRACE_MAX_DEPTH];      /* outermost first */
    struct check habit_checks[HABIT_CHECKS];
};

void walker_forget(struct walker *walker);

INLINE bool holds(const struct check *check) { return likely(*check->slot == check->value); }

/* Runs checks from the last to the first. Returns 0 if all hold, and otherwise 1 + the index of the
 * one that failed. */
INLINE size_t checks_left(const struct check *checks, size_t count) {
    const struct check *check = checks + count;
    for (size_t fours = count / 4; fours; fours--, check -= 4)
        if (!(holds(check - 1) && holds(check - 2) && holds(check - 3) && holds(check - 4)))
            break;
    while (check != checks && holds(check - 1))
        check--;
    return (size_t)(check - checks);
}

INLINE bool frames_match(const struct frame *known, bool needs_fp, struct frame frame) {
    return known->sp == frame.sp && known->pc == frame.pc && (!needs_fp || known->fp == frame.fp);
}

uint32_t walker_walk(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp,
                     struct habit *habit);

INLINE uint32_t walker_node(struct walker *walker, struct frame caller) {
    uint32_t hash = hash_word(caller.pc ^ caller.sp << 16 ^ (uint64_t)walker->last_node << 32);
    struct habit *habit = &walker->habits[hash / (UINT32_MAX / HABITS + 1)];
    if (frames_match(&habit->frame, habit->needs_fp, caller) &&
        !checks_left(walker->habit_checks + habit->first_check, habit->check_count))
        return walker->last_node = habit->node;
    return walker->last_node = walker_walk(walker, caller.pc, caller.sp, caller.fp, habit);
}

/* Walks again with libunwind, and counts in the trace whether it gets to the same node. */
void walker_verify(struct walker *walker, struct frame caller, uint32_t node);

/* Tells whether one of the tracer's own functions is on the stack outside `caller`, and if so
 * whether a signal's frame lies in between. A stack that cannot be walked to its end counts as
 * enclosed. */
enum enclosure { NOT_ENCLOSED, ENCLOSED, ENCLOSED_BEYOND_SIGNAL };
enum enclosure walk_to_hook(struct frame caller);

#endif
