/* Writes the typed code of one Julia function to the trace. */
#ifndef PRELOAD_JULIA_TYPED_CODE_H
#define PRELOAD_JULIA_TYPED_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* How the analyzer finds the function's machine code: by the symbols of compiled code, or by its
 * place in an image. Texts may be NULL. */
struct machine_function {
    const char *symbol, *wrapper_symbol;
    const char *image;
    uint64_t offset, size;
};

/* False if typed code cannot be read or written, and in a process that precompiles a package, which
 * generates much code that it never runs. */
bool typed_code_is_wanted(void);

/* `instance` is a MethodInstance and `code` its CodeInfo. This allocates nothing on Julia's heap,
 * and runs no Julia code. typed_code_is_wanted must have returned true. */
void typed_code_record(uintptr_t instance, uintptr_t code, uintptr_t return_type,
                       struct machine_function machine);

#endif
