/* Thunks are numbered hooks for functions that are known only at run time. Each passes its number
 * and the call's registers to one handler.
 *
 * A thunk changes no register but the result's, and accepts any alignment of the stack. A compiler
 * that sees both a function and its caller may rely on the registers that the function leaves
 * alone, so a hook inside a module cannot assume the usual calling convention. */
#ifndef PRELOAD_THUNKS_H
#define PRELOAD_THUNKS_H

#include "arch/arch.h"

#define THUNK_COUNT 1024
#define THUNK_SIZE 16

enum { THUNK_ARGUMENTS = 6 };

/* What a thunk has put on the stack. The handler may change `result`. */
struct thunk_call {
    uintptr_t arguments[THUNK_ARGUMENTS];
    uintptr_t result;
    uintptr_t scratch[2];
    uintptr_t fp, number, return_address;
};

/* The user of the thunks defines this function. An exception may pass through it. */
void thunk_handle(struct thunk_call *call);

extern const char arch_thunks[] __attribute__((visibility("hidden")));

static inline const void *arch_thunk(size_t number) { return arch_thunks + number * THUNK_SIZE; }

static inline struct frame thunk_caller(const struct thunk_call *call) {
    return (struct frame){call->return_address, (uintptr_t)(call + 1), call->fp};
}

/* Calls `function` with the arguments that the thunk was given. */
static inline uintptr_t thunk_forward(const struct thunk_call *call, void *function) {
    typedef uintptr_t word;
    const word *given = call->arguments;
    return ((word(*)(word, word, word, word, word, word))function)(given[0], given[1], given[2],
                                                                   given[3], given[4], given[5]);
}

#endif
