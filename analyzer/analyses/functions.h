/* Finds the functions that a user means by a name. */
#ifndef ANALYZER_ANALYSES_FUNCTIONS_H
#define ANALYZER_ANALYSES_FUNCTIONS_H

#include "profile/profile.h"

/* The full, interned names of all functions of the traced program that `wanted` may mean, sorted;
 * whether they allocated or not. If there is none, the error suggests some. */
GPtrArray *functions_find(const struct profile *profile, const char *wanted, GError **error);

/* "Near matches: a, b" from the set `known`, those in `on_stacks` first; or NULL. */
char *functions_near(GHashTable *known, GHashTable *on_stacks, const char *wanted);

#endif
