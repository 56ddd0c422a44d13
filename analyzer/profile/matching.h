/* What a user's regular expression means for frames. */
#ifndef ANALYZER_PROFILE_MATCHING_H
#define ANALYZER_PROFILE_MATCHING_H

#include "profile/profile.h"

/* By its function; or by the name of its file, module or package; or by the paths of the first
 * two, if the pattern has a slash. */
bool frame_matches(const GRegex *pattern, const struct frame *frame);

/* For each path, whether the pattern matches a frame of it. Files and modules are tried only if it
 * matches no function at all. The caller frees the array. */
bool *paths_matching(const GArray *paths, const GRegex *pattern);

/* Whether it matches a frame, or a function that is known and allocated nothing. */
bool pattern_names_something(const struct profile *profile, const GRegex *pattern);

#endif
