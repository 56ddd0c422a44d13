/* Chooses among the definitions of a function that was typed at a prompt several times. A
 * definition is a typed text in the trace that defines the function. They count from 1. */
#ifndef ANALYZER_ANALYSES_DEFINITIONS_H
#define ANALYZER_ANALYSES_DEFINITIONS_H

#include "profile/profile.h"

/* Drops the buckets that passed through another definition than the one that `subject` means.
 * `subject` is "FUNC", "FUNC@2" or "FUNC@all", and is cut down to FUNC. Plain FUNC means the latest
 * definition, or in one entry of a region the definitions that ran in it. */
bool definitions_choose(struct profile *profile, const struct query *query, char *subject,
                        GError **error);

/* Whether that file holds a definition which was dropped. */
bool definitions_hide(const struct profile *profile, const char *file);

#endif
