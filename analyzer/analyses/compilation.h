/* What compiling cost: by stage, by LLVM's pass and by the function that was being compiled. Each
 * way of dividing it adds up to its whole; what fits nowhere has a row of its own. */
#ifndef ANALYZER_ANALYSES_COMPILATION_H
#define ANALYZER_ANALYSES_COMPILATION_H

#include "ir/ir.h"
#include "profile/profile.h"
#include "runtimes/runtimes.h"

struct pass_cost {
    const char *name;
    struct counts counts;
    enum stage stage;
    bool is_pass; /* and not a coarser activity */
};

struct function_cost {
    const char *name; /* NULL for what is done for no one function */
    struct counts own, with_callees;
    GArray *passes;
    uint64_t times_compiled, instructions;
    const struct bucket *last;
};

/* The arrays are sorted by the metric, greatest first. */
struct compilation {
    struct counts whole, llvm, stages[STAGE_COUNT];
    struct counts running, startup; /* the second is a part of the first */
    GArray *passes;                 /* they add up to `llvm` */
    GArray *functions;
    bool hides_passes; /* most of LLVM's share has only an activity */
};

/* The profile must be by job, and follow calls. */
void compilation_init(struct compilation *compilation, const struct profile *profile,
                      const struct ir *ir, enum metric metric);
void compilation_deinit(struct compilation *compilation);

const char *stage_name(enum stage stage);

#endif
