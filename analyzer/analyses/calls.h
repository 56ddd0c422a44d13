/* The calls that allocations came through. The profile must have all frames, machinery too. */
#ifndef ANALYZER_ANALYSES_CALLS_H
#define ANALYZER_ANALYSES_CALLS_H

#include "profile/profile.h"

/* One machine frame of a stack: a call, in a function and those inlined into it. */
struct call {
    const struct frame *frames; /* outermost first */
    size_t count;
    uint32_t path;              /* that ends in the last of them */
    const struct frame *callee; /* the next machine frame inward; NULL if the allocator is next */
    /* The first inward that is no runtime's own C: whom the call really went to. If there is none,
     * the call is to an allocator. */
    const struct frame *target;
};

/* Steps outward from `call`, which starts as all zeros. False beyond the outermost frame. */
bool call_next(const GArray *paths, const struct bucket *bucket, struct call *call);

/* Whether the call is an entry wrapper's own allocation: the box for its function's result. */
static inline bool call_boxes_result(const struct call *call) {
    return call->frames->traits & FRAME_WRAPPER && !call->target;
}

/* A call in a function that was not inlined, and allocated below. */
struct hidden_call {
    const struct frame *place, *target;
    struct counts counts;
    const struct bucket *leader;
    uint32_t leader_path; /* the part of the leader's path that ends at `place` */
    bool dynamic;
    bool several_types; /* true if some allocations have another type than the leader's */
};

struct hidden {
    const char *function;
    struct counts direct;
    struct counts wrapper; /* in its entry wrapper, which is its callers' to answer for */
    GArray *calls;         /* greatest first */
};

/* Each allocation counts once, for the function's innermost frame on its stack. */
struct hidden hidden_collect(const struct profile *profile, const char *function,
                             enum metric metric);

/* The name of the function that a target is, or that it is the entry wrapper of. */
const char *call_target_name(const struct frame *target);

#endif
