/* Reads what `@code_typed` printed. The text says less than a trace does: types have only their
 * names, and statements have no operands, and places only with `debuginfo=:source`. */
#ifndef ANALYZER_TYPED_PASTED_H
#define ANALYZER_TYPED_PASTED_H

#include "base/fail.h"
#include "typed/typed.h"

/* Appends a struct typed_function to `functions` for each CodeInfo in the text, which must be free
 * of colours. `name` is the text's name for errors, and `owned` gets the memory to free. */
bool typed_read_pasted(const char *name, const char *text, GPtrArray *functions, GPtrArray *owned,
                       GError **error);

#endif
