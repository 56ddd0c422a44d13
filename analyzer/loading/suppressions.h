/* Reads and applies files of known leaks. A file may have the "leak:PATTERN" lines of LeakSanitizer
 * and heaptrack, and valgrind's suppressions in braces. A pattern matches any part of a frame's
 * function, file or module. In it, * is any text, and ^ and $ anchor it. */
#ifndef ANALYZER_LOADING_SUPPRESSIONS_H
#define ANALYZER_LOADING_SUPPRESSIONS_H

#include "profile/profile.h"

/* An empty list of suppressions. */
GPtrArray *suppressions_new(void);

/* Appends the file's suppressions to the list. Fails only if the file is not text: for a bad line,
 * the list gets a warning. `name` is for messages. */
bool suppressions_parse(const char *name, const char *bytes, size_t size, GPtrArray *patterns,
                        GError **error);

/* `paths` ends with NULL. */
GPtrArray *suppressions_read(char *const *paths, GError **error);

enum excuse { EXCUSES_NOTHING, EXCUSES_ALL_BUT_LOST, EXCUSES_ALL };

/* What the suppressions excuse of the path's blocks. `answers`, a table of direct keys, remembers
 * for each function whether a pattern matches it. */
enum excuse suppressions_match(const GArray *paths, uint32_t path, const GPtrArray *patterns,
                               GHashTable *answers);

/* Moves the leaks of the stacks that match to `suppressed_bytes`, and makes the list's
 * warnings notes of the profile. */
void suppressions_apply(struct profile *profile, const GPtrArray *patterns);

#endif
