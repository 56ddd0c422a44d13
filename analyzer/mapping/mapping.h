/* Maps measured calls to the IR instructions that they were compiled from. */
#ifndef ANALYZER_MAPPING_MAPPING_H
#define ANALYZER_MAPPING_MAPPING_H

#include "mapping/matcher.h"

/* What was measured at one instruction. */
struct measurement {
    struct counts counts;
    const struct bucket *leader, *last;
    uint32_t leader_path; /* the part of the leader's path that ends at this call */
    GPtrArray *targets;   /* the names of the functions that it really called */
    GArray *offsets;      /* for each machine call, the offset of one of its bytes in the module */
    bool ambiguous; /* its calls match other instructions too; the first of those has the counts */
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
    const struct frame *code; /* any frame in the machine code */
    struct ir_function *ir;
    const char *mismatch; /* why the IR is not that of the code, if it is not */
    bool has_rivals;      /* other modules define the symbol too, and the code may be theirs */
    struct counts total;
    /* Of its calls that have no frame of `inlined`, but may still belong to it. */
    struct counts others;
    const struct bucket *last, *last_other;
    GHashTable *measurements; /* by instruction */
    GArray *strays;
};

/* How many allocations in functions with IR matched exactly one instruction. For `all_frames`, an
 * allocation counts once for each of its frames. */
struct match_share {
    double exact, all;
};

struct mapping {
    GPtrArray *functions;
    struct call_graph *graph;
    GHashTable *matches;
    GHashTable *allocators; /* by bucket: the match of its call to the allocator, if it has one */
    struct match_share innermost, all_frames;
};

/* Maps the function `wanted`. If that is NULL, it maps all functions that have IR and allocated. If
 * `profile` is NULL, it only finds the functions' IR. */
bool mapping_init(struct mapping *mapping, const struct ir *ir, const struct profile *profile,
                  const char *wanted, GError **error);
void mapping_deinit(struct mapping *mapping);

#endif
