/* What a signal handler can learn from, and do with, the context that its signal interrupted. */
#ifndef PRELOAD_INTERRUPTED_H
#define PRELOAD_INTERRUPTED_H

#include "arch/arch.h"

/* A function may keep data this far below its stack pointer. */
enum { RED_ZONE = 128 };

/* The name of the register with that DWARF number. */
const char *arch_register_name(int number);

/* True for a register that a call leaves as it was. */
bool arch_register_is_preserved(int number);

/* Calls `visit` for each word of the vector registers. */
void arch_each_vector_word(const ucontext_t *context, void (*visit)(uintptr_t word));

/* True if the thread has just left a system call, or is about to make it again. */
bool arch_is_at_system_call(const ucontext_t *context);

/* True if the signal has made a system call fail with EINTR. */
bool arch_call_was_interrupted(const ucontext_t *context);

/* The number of that call, which the context does not have, if the code before it shows it within
 * `reach` bytes; otherwise -1. */
long arch_interrupted_call_number(const ucontext_t *context, size_t reach);

/* An argument of that call, counted from 0. */
uintptr_t arch_call_argument(const ucontext_t *context, int index);

/* Has the thread make the call with that number, and the same arguments, once the handler
 * returns. */
void arch_repeat_call(ucontext_t *context, long number);

/* Leaves the handler and has the kernel go on with an interrupted timed wait, up to its original
 * deadline. A handler's ordinary return makes the kernel forget that deadline, so this restores the
 * registers and the signal mask itself. It returns only if it cannot do that. */
void arch_continue_call(const ucontext_t *context);

#endif
