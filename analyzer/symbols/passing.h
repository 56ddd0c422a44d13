/* Works out from a file's machine code whether the functions at one call only pass a size down to
 * the callee, and the callee's block up. loading/wrappers.c chains those answers along a stack. */
#ifndef ANALYZER_SYMBOLS_PASSING_H
#define ANALYZER_SYMBOLS_PASSING_H

#include "arch/block_flow.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"

/* Bundles hold these bytes as they are, so new members go at the end. All zeros prove nothing. Sets
 * of arguments are as in arch/block_flow.h. */
struct passing {
    uint8_t callee_sizes; /* the arguments that give the size, if the callee is a known allocator */
    /* If the function returns the block unused: for each argument of the call, the function's own
     * arguments that it is computed from. */
    uint8_t sources[REGISTER_ARGUMENTS];
    uint8_t constants; /* the call's arguments that are constants */
    /* For each argument of the call: how many of the inlined functions, from the innermost, are
     * wrappers if that argument is the size. */
    uint8_t inlined[REGISTER_ARGUMENTS];
};

struct passing_file {
    const struct binary *binary;
    const GArray *symbols;         /* spans of names */
    struct debug_info *debug_info; /* may be NULL */
    uint64_t debug_bias;
};

/* Examines the call whose last byte is at `offset`. */
struct passing passing_find(const struct passing_file *file, uint64_t offset);

#endif
