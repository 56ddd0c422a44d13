/* Works out what compiling cost: by stage, by LLVM's pass and by the function that was being
 * compiled. Each division adds up to its whole, since what fits nowhere has a row of its own. */
#ifndef ANALYZER_ANALYSES_COMPILATION_H
#define ANALYZER_ANALYSES_COMPILATION_H

#include "analyses/specializations.h"
#include "ir/ir.h"
#include "profile/profile.h"
#include "runtimes/runtimes.h"

struct pass_cost {
    const char *name;
    struct counts counts;
    enum stage stage;
    bool is_pass; /* false if the name is only that of a coarser activity */
};

struct function_cost {
    const char *name; /* NULL for work that belongs to no one function */
    struct counts own, with_callees;
    GArray *passes;
    GPtrArray *specializations; /* those whose signature is known, greatest first */
    uint64_t times_compiled, instructions;
    const struct bucket *last;
};

/* The arrays are sorted by the metric, greatest first. */
struct compilation {
    struct counts whole, llvm, stages[STAGE_COUNT];
    struct counts running, startup; /* start-up is a part of running */
    GArray *passes;                 /* they add up to `llvm` */
    GArray *functions;
    struct specializations specializations;
    enum metric metric;
    bool hides_passes; /* few of LLVM's passes have names, as in a stripped LLVM */
};

/* The profile must be grouped by BY_JOB, and loaded with `follows_calls`. */
void compilation_init(struct compilation *compilation, const struct profile *profile,
                      const struct ir *ir, enum metric metric);
void compilation_deinit(struct compilation *compilation);

const char *stage_name(enum stage stage);

#endif
