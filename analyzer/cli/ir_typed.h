/* The part of the `ir` command that shows Julia's typed code. */
#ifndef ANALYZER_CLI_IR_TYPED_H
#define ANALYZER_CLI_IR_TYPED_H

#include "ir/ir.h"
#include "profile/profile.h"

/* Shows the typed code that the profile's traces hold. `wanted` may be NULL. */
bool ir_show_typed(const struct profile *profile, const struct query *query, const char *wanted,
                   bool full, GError **error);

/* Shows the texts in `ir` that were pasted from `@code_typed`. */
bool ir_show_pasted_typed(const struct ir *ir, const struct query *query, const char *wanted,
                          bool full, GError **error);

#endif
