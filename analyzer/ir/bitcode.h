/* Turns LLVM bitcode into text, with whichever llvm-dis can read it. */
#ifndef ANALYZER_IR_BITCODE_H
#define ANALYZER_IR_BITCODE_H

#include "ir/ir.h"

bool bitcode_recognize(const char *bytes, size_t size);
/* Adds each module that the bytes hold. `name` is for messages. */
bool bitcode_add(struct ir *ir, const char *name, const char *bytes, size_t size, GError **error);
/* Adds the modules that clang -fembed-bitcode put into a binary. It is no error if there are none.
 */
bool bitcode_add_embedded(struct ir *ir, const char *binary, GError **error);

#endif
