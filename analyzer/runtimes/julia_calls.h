/* Says what the calls in Julia's IR do. */
#ifndef ANALYZER_RUNTIMES_JULIA_CALLS_H
#define ANALYZER_RUNTIMES_JULIA_CALLS_H

#include "runtimes/runtimes.h"

/* A value of one of these types is on the heap only as a box. */
#define JULIA_PRIMITIVE_TYPES                                                                      \
    "Int8|Int16|Int32|Int64|Int128|UInt8|UInt16|UInt32|UInt64|UInt128|Float16|Float32|Float64|"    \
    "Char"

extern const struct call_rule julia_calls[];

char *julia_explain_allocator(const char *callee, const char *text, const char *type);

/* Returns the runtime's function that Julia 1.10 calls under this comment of @code_llvm, or
 * NULL. */
const char *julia_callee_within(const char *comment);

#endif
