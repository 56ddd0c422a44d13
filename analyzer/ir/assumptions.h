/* Finds the alignment that a function's IR takes for granted. The function must be parsed. */
#ifndef ANALYZER_IR_ASSUMPTIONS_H
#define ANALYZER_IR_ASSUMPTIONS_H

#include "ir/ir.h"

struct assumed_argument {
    const char *name;
    uint64_t position; /* from 0 */
    uint64_t alignment;
};

/* Returns an array of struct assumed_argument, with what `align` and llvm.assume say of the
 * parameters. If a kernel takes its arguments as one array of tensors, the alignments are those of
 * the tensors' data. */
const GArray *assumed_of_arguments(struct ir_function *function);

/* Returns the alignment that `align`, llvm.assume and vector loads and stores assume of the pointer
 * that the call returns; or 0. */
uint64_t assumed_of_result(struct ir_function *function, const struct ir_instruction *call);

void assumptions_free(struct assumptions *assumptions);

#endif
