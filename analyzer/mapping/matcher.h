/* Finds the IR instructions that a machine call may have come from. */
#ifndef ANALYZER_MAPPING_MATCHER_H
#define ANALYZER_MAPPING_MATCHER_H

#include "analyses/calls.h"
#include "ir/reach.h"

struct match {
    GPtrArray *instructions; /* one if the match is exact */
    struct ir_function *function;
    bool tail_call;
};

/* `size` is the allocation's size if its heap records sizes, and otherwise 0. */
struct match matcher_match(struct call_graph *graph, struct ir_function *function,
                           const struct call *call, uint64_t size);

/* Says why the function cannot be the IR of that code. Returns NULL if it can be. */
const char *matcher_mismatch(const struct ir_function *function, const struct frame *code);

#endif
