/* Finds the calls that allocations came through. The profile must be loaded with
 * `follows_calls`. */
#ifndef ANALYZER_ANALYSES_CALLS_H
#define ANALYZER_ANALYSES_CALLS_H

#include "profile/profile.h"

/* One machine frame of a stack: the function that made a call, and the functions inlined there. */
struct call {
    const struct frame *frames; /* outermost first */
    size_t count;
    uint32_t path;              /* the path that ends in the last of the frames */
    const struct frame *callee; /* the next machine frame inward; NULL if the allocator is next */
    /* The function that the call really went to: the first frame inward that is not in a runtime's
     * own C code. It is NULL for a call to an allocator. */
    const struct frame *target;
};

/* Moves `call` to the next machine frame outward on the bucket's stack. Start with a call that is
 * all zeros. Returns false when no frame is left. */
bool call_next(const GArray *paths, const struct bucket *bucket, struct call *call);

/* Whether the call is an entry wrapper's own allocation: the box for its function's result. */
static inline bool call_boxes_result(const struct call *call) {
    return call->frames->traits & FRAME_WRAPPER && !call->target;
}

/* A call that was not inlined, and whose callee allocated. */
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
    struct counts wrapper; /* what its entry wrapper allocated, which is charged to its callers */
    GArray *calls;         /* of struct hidden_call, greatest first */
};

/* Divides a function's allocations among its calls. Each allocation counts once, for the function's
 * innermost frame on its stack. */
struct hidden hidden_collect(const struct profile *profile, const char *function,
                             enum metric metric);

/* Returns the name of the target's function. For an entry wrapper, that is the wrapped function. */
const char *call_target_name(const struct frame *target);

#endif
