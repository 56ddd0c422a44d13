/* LLVM's grammar ignores line breaks, so a person or an editor may wrap a statement anywhere
 * between two tokens. The rest of the reader works by lines, so these functions join such lines in
 * the module's own text. They note each break that they remove, to keep line numbers right. */
#ifndef ANALYZER_IR_WRAPPED_H
#define ANALYZER_IR_WRAPPED_H

#include "ir/ir.h"

/* Joins a define's head, or a metadata node or a type. Returns where it now begins. */
const char *wrapped_join(struct ir_module *module, const char *at);

/* Joins each instruction of a function's body. */
void wrapped_join_body(struct ir_module *module, struct slice body);

#endif
