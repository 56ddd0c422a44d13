/* A function that is typed at a prompt several times. Its definitions are the texts, among those
 * that the trace keeps, that define it; they count from 1. */
#ifndef ANALYZER_ANALYSES_DEFINITIONS_H
#define ANALYZER_ANALYSES_DEFINITIONS_H

#include "profile/profile.h"

/* `subject` is "FUNC", "FUNC@2" or "FUNC@all", and is cut down to FUNC. Drops what passed through
 * other definitions than the one that is meant: without a number, the latest; or in one entry of a
 * region, those that ran then. */
bool definitions_choose(struct profile *profile, const struct query *query, char *subject,
                        GError **error);

/* Whether that file holds a definition which was dropped. */
bool definitions_hide(const struct profile *profile, const char *file);

#endif
