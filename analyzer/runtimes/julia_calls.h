/* What the calls in Julia's IR do. */
#ifndef ANALYZER_JULIA_CALLS_H
#define ANALYZER_JULIA_CALLS_H

#include "runtimes/runtimes.h"

extern const struct call_rule julia_calls[];

char *julia_explain_allocator(const char *callee, const char *text, const char *type);

#endif
