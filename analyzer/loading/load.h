/* Loads traces and bundles into a profile. */
#ifndef ANALYZER_LOADING_LOAD_H
#define ANALYZER_LOADING_LOAD_H

#include "loading/options.h"
#include "profile/profile.h"

/* `paths` names traces, bundles and folders, and ends with NULL. Returns NULL after an error. */
struct profile *profile_load(char *const *paths, const struct query *query,
                             struct load_options options, progress_function *progress,
                             GError **error);

/* Takes the steps after the last merge: chooses programs, and applies --per-entry, suppressions and
 * the filters that depend on names. */
struct merger;
bool profile_conclude(struct merger *merger, GError **error);

#endif
