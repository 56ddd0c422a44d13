/* From traces and bundles to a profile. */
#ifndef ANALYZER_LOADING_LOAD_H
#define ANALYZER_LOADING_LOAD_H

#include "profile/profile.h"

/* `paths` ends with NULL. If they have only CPU samples and the query has no metric, it gets that.
 */
struct profile *profile_load(char *const *paths, struct query *query, progress_function *progress,
                             GError **error);

#endif
