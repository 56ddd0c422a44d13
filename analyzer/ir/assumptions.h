/* The alignment that a function's IR takes for granted. The function must be parsed. */
#ifndef ANALYZER_IR_ASSUMPTIONS_H
#define ANALYZER_IR_ASSUMPTIONS_H

#include "ir/ir.h"

struct assumed_argument {
    const char *name;
    uint64_t position; /* from 0 */
    uint64_t alignment;
};

/* What `align` and llvm.assume say of the parameters. A kernel may take its arguments packed in one
 * array, of tensors that point at their data: then it is what they say of that data. */
const GArray *assumed_of_arguments(struct ir_function *function);

/* What the same, and vector loads and stores, say of the pointer that a call returns; or 0. */
uint64_t assumed_of_result(struct ir_function *function, const struct ir_instruction *call);

void assumptions_free(struct assumptions *assumptions);

#endif
