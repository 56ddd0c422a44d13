/* Which Julia package a source file belongs to. */
#ifndef ANALYZER_RUNTIMES_JULIA_PACKAGES_H
#define ANALYZER_RUNTIMES_JULIA_PACKAGES_H

#include <stdbool.h>

/* True for "DEPOT/packages/NAME/SLUG/src/...", in any depot. */
bool julia_is_installed(const char *file);

/* The interned name of the package, whether installed or under development; NULL if there is none.
 */
const char *julia_package_of(const char *file);

#endif
