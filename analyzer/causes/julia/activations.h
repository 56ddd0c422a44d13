/* An activation is one machine frame of Julia code on an allocation's stack, with its typed code.
 */
#ifndef ANALYZER_CAUSES_JULIA_ACTIVATIONS_H
#define ANALYZER_CAUSES_JULIA_ACTIVATIONS_H

#include "causes/evidence.h"
#include "typed/typed.h"

struct activation {
    size_t index;                          /* of its outermost frame in the evidence's stack */
    const struct frame *innermost;         /* its innermost inlined frame; NULL if there is none */
    const struct typed_function *function; /* NULL if the trace has no typed code for it */
};

/* Returns the innermost activation that lies outside the stack's frame number `end`. */
struct activation activation_before(const struct evidence *evidence, size_t end);

/* Returns the statements at the place where the activation is. The caller frees the array. */
GPtrArray *activation_statements(const struct evidence *evidence, struct activation activation);

/* True for a file of Base or of a standard library, which a user cannot change. */
bool julia_file_is_builtin(const char *file);

/* Returns the statement's innermost place outside those files, or NULL. */
const struct typed_place *statement_own_place(const struct typed_statement *statement);

/* True for a call of a builtin whose name matches one of the patterns. */
bool statement_is(const struct typed_statement *statement, const char *builtins);

/* True for `global = value`, as Julia 1.10 has it. Later versions call `setglobal!`. */
bool statement_assigns_global(const struct typed_statement *statement);

#endif
