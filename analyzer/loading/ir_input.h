/* Where IR comes from. Bitcode goes through whichever llvm-dis can read it. */
#ifndef ANALYZER_LOADING_IR_INPUT_H
#define ANALYZER_LOADING_IR_INPUT_H

#include "ir/ir.h"
#include "profile/profile.h"

/* A file of text or bitcode, a binary with embedded bitcode, a folder of .ll and .bc files, or "-".
 */
bool ir_input_add_path(struct ir *ir, const char *path, GError **error);

/* Adds the bitcode that is embedded in the profile's binaries, and the IR in its bundles. */
bool ir_input_add_binaries(struct ir *ir, const struct profile *profile, GError **error);

/* Adds what the traces hold; and if asked, that too. */
bool ir_input_add_profile(struct ir *ir, const struct profile *profile, bool embedded_too,
                          GError **error);

/* The traces' IR and that at `paths`; or, if those are NULL, that of the binaries. */
bool ir_input_add_all(struct ir *ir, const struct profile *profile, char *const *paths,
                      GError **error);

#endif
