/* Answers questions about the machine code of Julia's runtime. Like the decoder, these functions
 * serve one thread at a time. */
#ifndef PRELOAD_JULIA_MACHINE_CODE_H
#define PRELOAD_JULIA_MACHINE_CODE_H

#include "arch/decoder.h"
#include "elf/dynamic.h"

/* The function that begins at `address`, by its unwind table. All zeros if none begins there. */
struct symbol code_function_at(uintptr_t address);

/* Decodes the function's next instruction. Set `*offset` to 0 before the first call. */
bool code_next(struct symbol function, size_t *offset, struct instruction *instruction);

bool code_calls(struct symbol caller, uintptr_t callee);

bool code_uses_variable(struct symbol function, uintptr_t variable);

/* Whether the function calls an import of its module, directly or through a thin wrapper. */
bool code_calls_import(struct symbol function, const char *name);

#endif
