/* Which instructions of a function a machine call may have come from. */
#ifndef ANALYZER_MAPPING_MATCHER_H
#define ANALYZER_MAPPING_MATCHER_H

#include "analyses/calls.h"
#include "ir/reach.h"

struct match {
    GPtrArray *instructions; /* one if the match is exact */
    struct ir_function *function;
    bool tail_call;
};

/* `size` is that of the allocation, if its heap keeps sizes; otherwise 0. */
struct match matcher_match(struct call_graph *graph, struct ir_function *function,
                           const struct call *call, uint64_t size);

/* Why the function cannot be the IR of that code; or NULL. */
const char *matcher_mismatch(const struct ir_function *function, const struct frame *code);

#endif
