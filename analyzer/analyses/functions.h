/* Finds the functions that a user means by a name. */
#ifndef ANALYZER_ANALYSES_FUNCTIONS_H
#define ANALYZER_ANALYSES_FUNCTIONS_H

#include "profile/profile.h"

/* Returns the sorted, interned full names of all the program's functions that `wanted` may mean,
 * whether they allocated or not. If no function matches, the error suggests similar names. */
GPtrArray *functions_find(const struct profile *profile, const char *wanted, GError **error);

/* Keeps only what was allocated under those functions. */
bool functions_focus(struct profile *profile, const char *wanted, GError **error);

/* Returns "Near matches: a, b" with names from the set `known`, or NULL if no name is near. Names
 * in `on_stacks` come first. */
char *functions_near(GHashTable *known, GHashTable *on_stacks, const char *wanted);

#endif
