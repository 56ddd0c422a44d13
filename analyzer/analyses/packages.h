/* Finds the Julia or Python package that most of a profile's allocations are hidden in. */
#ifndef ANALYZER_ANALYSES_PACKAGES_H
#define ANALYZER_ANALYSES_PACKAGES_H

#include "profile/profile.h"

struct package_share {
    const char *name; /* NULL if no package leads */
    const char *file; /* one of the package's files */
    double allocations;
};

/* Returns the package that the user's lines called, directly or not, for more than half of the
 * allocations. Of several, it is the one with the most, and then the outermost. A package with
 * only a few allocations on one line does not count, since there is nothing more to see in it. */
struct package_share package_leading(const struct profile *profile);

#endif
