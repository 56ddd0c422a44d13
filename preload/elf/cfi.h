/* An unwind table describes each function by a small program of call frame instructions (CFI).
 * This runs such a program, and turns its result into a rule (elf/rule.h). */
#ifndef PRELOAD_CFI_H
#define PRELOAD_CFI_H

#include "elf/eh_frame.h"
#include "elf/rule.h"

/* The rule that holds at the instruction that covers `address`. */
uint32_t cfi_rule_at(const struct fde *fde, uintptr_t address);

#endif
