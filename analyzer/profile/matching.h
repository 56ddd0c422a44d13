/* Matches a user's regular expression, such as that of --focus, against frames. */
#ifndef ANALYZER_PROFILE_MATCHING_H
#define ANALYZER_PROFILE_MATCHING_H

#include "profile/profile.h"

/* True if the pattern matches the frame's function, or the name of its file, module or package. A
 * pattern with a slash is matched against the whole paths of the file and the module. */
bool frame_matches(const GRegex *pattern, const struct frame *frame);

/* Returns, for each path, whether the pattern matches one of its frames. Files and modules are
 * tried only if the pattern matches no function at all, or if it begins with the comment
 * (?#list), as the Julia and Python modules' lists of functions and packages do. The caller frees
 * the array. */
bool *paths_matching(const GArray *paths, const GRegex *pattern);

/* True if the pattern matches a frame, or a known function that allocated nothing. */
bool pattern_names_something(const struct profile *profile, const GRegex *pattern);

/* True if the pattern matches the name of the frame's function, whole or shortened. */
bool function_matches(const GRegex *pattern, const struct frame *frame);

#endif
