/* Joins measured calls to the instructions that they were compiled from. */
#ifndef ANALYZER_MAPPING_MAPPING_H
#define ANALYZER_MAPPING_MAPPING_H

#include "mapping/matcher.h"

/* What was measured at one instruction. */
struct measurement {
    struct counts counts;
    const struct bucket *leader, *last;
    uint32_t leader_path; /* the part of the leader's path that ends at this call */
    GPtrArray *targets;   /* the names of the functions that it really called */
    GArray *offsets;      /* in the module, of a byte of each machine call */
    bool ambiguous; /* it shares its allocations with others; the first of them has the counts */
    bool several_types; /* some allocations have another type than the leader's */
    bool tail_call;     /* its callee left the stack by a jump */
};

/* Allocations that passed through a function, at a call that no instruction fits. */
struct stray {
    struct call call;
    struct counts counts;
    const struct bucket *last;
};

/* One function's machine code and its IR. Either may be missing. */
struct mapped_function {
    const char *name;
    const char *inlined;      /* the function that was asked for, if it was inlined into this one */
    const struct frame *code; /* one of its frames */
    struct ir_function *ir;
    const char *mismatch; /* why the IR is not that of the code, if it is not */
    bool has_rivals;      /* other modules define the symbol too, and the code may be theirs */
    struct counts total;
    struct counts others; /* at its calls that have no frame of `inlined`, but may be its calls */
    const struct bucket *last, *last_other;
    GHashTable *measurements; /* by instruction */
    GArray *strays;
};

/* Allocations, or for all frames allocations times frames, in functions that have IR. */
struct match_share {
    double exact, all;
};

struct mapping {
    GPtrArray *functions;
    struct call_graph *graph;
    GHashTable *matches;
    GHashTable *allocators; /* by entry: the match of its call of an allocator, if it has one */
    struct match_share innermost, all_frames;
};

/* With no `profile`, only finds the IR. With no `wanted`, takes all functions that have IR and, if
 * there is a profile, allocations. */
bool mapping_init(struct mapping *mapping, const struct ir *ir, const struct profile *profile,
                  const char *wanted, GError **error);
void mapping_deinit(struct mapping *mapping);

#endif
