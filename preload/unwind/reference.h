/* Walks stacks with libunwind. This is the fallback for frames that no rule of elf/rule.h can
 * describe, and the reference against which ALLOCTRACE_VERIFY checks the tracer's own walk.
 *
 * libunwind is loaded into a loader namespace of its own, so that the program keeps whichever
 * unwinder it would have had. It is driven through its remote interface, because the local one
 * takes the loader's lock and does not know the JIT code that the tracer knows. */
#ifndef PRELOAD_REFERENCE_H
#define PRELOAD_REFERENCE_H

#include "unwind/walk.h"

/* Loads libunwind. Call it from the constructor, since a hook may have been called from inside the
 * loader. */
bool reference_load(void);

/* Fills `walker->walked` with the frames from `caller` outward, and returns their number. `*root`
 * becomes the empty stack, or a cut if outer frames are missing. `caller` must be on this thread's
 * stack. Returns 0 if libunwind is not loaded or did not reach `caller`. */
size_t reference_walk(struct walker *walker, struct frame caller, struct stack *root);

/* Given the registers of a frame of the tracer's that is on a stack now, replaces them by those of
 * the first frame outside the tracer. If the function at `passed` called that frame, or nearly,
 * they become those of that function's caller. They stay as they are if libunwind cannot get there.
 * Call it with signals blocked. */
void reference_leave_tracer(uintptr_t registers[DWARF_REGISTERS], uintptr_t passed, size_t size);

#endif
