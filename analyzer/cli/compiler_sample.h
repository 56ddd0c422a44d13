/* Decides whether `run` may sample a JIT compiler's stacks. */
#ifndef ANALYZER_CLI_COMPILER_SAMPLE_H
#define ANALYZER_CLI_COMPILER_SAMPLE_H

#include "cli/command.h"

/* Turns --sample-compiler on, unless the query needs those stacks or the user has set a variable
 * about them. */
void compiler_sample_if_unseen(const struct invocation *invocation);

#endif
