/* Collects IR from files, traces, bundles and binaries. */
#ifndef ANALYZER_LOADING_IR_INPUT_H
#define ANALYZER_LOADING_IR_INPUT_H

#include "ir/ir.h"
#include "profile/profile.h"

/* `path` is a file of text or bitcode, a binary with embedded bitcode, a folder of .ll and .bc
 * files, or "-" for standard input. */
bool ir_input_add_path(struct ir *ir, const char *path, GError **error);

/* Adds the bitcode that is embedded in the profile's binaries, and the IR in its bundles. */
bool ir_input_add_binaries(struct ir *ir, const struct profile *profile, GError **error);

/* Adds the IR that the traces hold. With `embedded_too`, it also calls ir_input_add_binaries. */
bool ir_input_add_profile(struct ir *ir, const struct profile *profile, bool embedded_too,
                          GError **error);

/* Adds the traces' IR and the IR at `paths`. If `paths` is NULL, it adds that of the binaries. */
bool ir_input_add_all(struct ir *ir, const struct profile *profile, char *const *paths,
                      GError **error);

#endif
