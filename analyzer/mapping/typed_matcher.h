/* Finds the typed statements that a measured call can have come from. Debug data gives only a chain
 * of lines, and a line has many statements. What was called or allocated decides among them. */
#ifndef ANALYZER_MAPPING_TYPED_MATCHER_H
#define ANALYZER_MAPPING_TYPED_MATCHER_H

#include "analyses/calls.h"
#include "runtimes/runtimes.h"
#include "typed/typed.h"

/* Returns the statements that fit best, in order; there may be none. `type` is that of the
 * allocated object, or NULL. The caller frees the array. */
GPtrArray *typed_match(struct typed_code *code, const struct typed_function *function,
                       const struct call *call, const char *type);

/* The operand that the statement can box as an object of that type, or NULL. */
const struct typed_operand *typed_boxed_operand(const struct typed_statement *statement,
                                                const char *type);

/* The rule for the function of Julia's runtime, or of a library, that a builtin or a foreign call
 * is compiled to. It is never NULL. */
const struct call_rule *typed_call_rule(const struct typed_statement *statement);

#endif
