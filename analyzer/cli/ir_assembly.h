/* Runs `ir --asm`. */
#ifndef ANALYZER_CLI_IR_ASSEMBLY_H
#define ANALYZER_CLI_IR_ASSEMBLY_H

#include "cli/command.h"

/* The invocation's arguments are traces, and then a function. Returns the exit status. */
int ir_run_assembly(struct invocation *invocation, bool full, GError **error);

#endif
