/* Makes frames for code that is known only from a perf map or a jitdump: a name, and perhaps
 * lines. */
#ifndef ANALYZER_SYMBOLS_JIT_SYMBOL_H
#define ANALYZER_SYMBOLS_JIT_SYMBOL_H

#include "frames/frame.h"
#include "trace/catalog.h"

struct frame jit_symbol_frame(const struct code *code, uint64_t address);

#endif
