/* Finds the local variable that lies at a place in a machine frame, from DWARF data. */
#ifndef ANALYZER_SYMBOLS_LOCALS_H
#define ANALYZER_SYMBOLS_LOCALS_H

#include "symbols/debug_info.h"

/* A word in a frame, by its distances from the frame's two ends. */
struct frame_slot {
    uint64_t above_start; /* from the stack pointer */
    uint64_t below_end;   /* from the caller's stack pointer */
};

/* Returns the interned name of the variable that is in the slot while the instruction at `address`
 * runs; or NULL. */
const char *locals_name_at(struct debug_info *info, uint64_t address, struct frame_slot slot);

#endif
