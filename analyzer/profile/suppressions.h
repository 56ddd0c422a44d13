/* Leaks that are known, in the files of LeakSanitizer and heaptrack: "leak:PATTERN" on each line. A
 * pattern is any part of a frame's function, file or module; * is any text, and ^ and $ anchor it.
 */
#ifndef ANALYZER_SUPPRESSIONS_H
#define ANALYZER_SUPPRESSIONS_H

#include "profile/profile.h"

/* Appends a GRegex for each. `name` is for errors. */
bool suppressions_parse(const char *name, const char *bytes, size_t size, GPtrArray *patterns,
                        GError **error);

/* `paths` ends with NULL. */
GPtrArray *suppressions_read(char *const *paths, GError **error);

/* Moves the leaks of the stacks that match to `suppressed_bytes`. */
void suppressions_apply(struct profile *profile, const GPtrArray *patterns);

#endif
