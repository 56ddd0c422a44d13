/* Where IR comes from, other than a trace. Bitcode goes through whichever llvm-dis can read it. */
#ifndef ANALYZER_SOURCES_H
#define ANALYZER_SOURCES_H

#include "ir/ir.h"

/* A file of text or bitcode, a binary with embedded bitcode, a folder of .ll and .bc files, or "-".
 */
bool sources_add_path(struct ir *ir, const char *path, GError **error);

/* Adds the bitcode that is embedded in a binary, if there is any. */
bool sources_add_embedded(struct ir *ir, const char *binary, GError **error);

#endif
