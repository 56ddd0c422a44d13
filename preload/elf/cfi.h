/* Runs a function's call frame instructions, and boils the result down to a rule. */
#ifndef PRELOAD_CFI_H
#define PRELOAD_CFI_H

#include "elf/eh_frame.h"
#include "elf/rule.h"

/* The rule that holds at the instruction that covers `address`. */
uint32_t cfi_rule_at(const struct fde *fde, uintptr_t address);

#endif
