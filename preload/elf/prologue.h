/* Finds the first instructions of a function, which must move to make room for a jump. */
#ifndef PRELOAD_PROLOGUE_H
#define PRELOAD_PROLOGUE_H

#include "arch/instructions.h"

/* The most bytes that a patch overwrites. `attach` relies on it: see its PATCHED_BYTES. */
enum { LONGEST_PATCH = 8 };

struct prologue {
    uintptr_t function;
    uintptr_t site; /* where the patch begins: after the function's entry mark, if it has one */
    uintptr_t function_end, segment_end;
    size_t count;
    struct instruction instructions[LONGEST_PATCH];
};

/* Reads the instructions that a patch of `size` bytes would overwrite. Returns false if one of them
 * is unknown, if the function and its padding are too short, or if a call returns or the function
 * branches into those instructions. */
bool prologue_read(struct prologue *prologue, uintptr_t function, size_t size);

#endif
