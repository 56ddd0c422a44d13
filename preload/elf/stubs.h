/* Stubs are the pieces of code that the tracer writes outside any module: copies of the
 * instructions that a patch overwrote, and far jumps. They are never unmapped. Only one thread at a
 * time may add stubs. */
#ifndef PRELOAD_STUBS_H
#define PRELOAD_STUBS_H

#include "elf/prologue.h"

/* Adds a copy of the prologue that goes on into the rest of its function. Returns the copy's
 * address, or 0. */
uintptr_t stubs_add_prologue(const struct prologue *prologue);

/* Adds a far jump to `target` that a near jump at `origin` can reach. Returns its address, or 0. */
uintptr_t stubs_add_jump_near(uintptr_t origin, uintptr_t target);

/* Adds such a jump exactly at `place`. False if the program uses that address or may need it. */
bool stubs_add_jump_at(uintptr_t place, uintptr_t origin, uintptr_t target);

/* For an instruction of a stub, returns the instruction in the patched function at which the stack
 * looks the same. Returns any other address as it is. Takes no lock. */
uintptr_t stubs_origin(uintptr_t address);

#endif
