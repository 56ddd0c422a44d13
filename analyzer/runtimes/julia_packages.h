/* Finds the Julia package that a source file belongs to. */
#ifndef ANALYZER_RUNTIMES_JULIA_PACKAGES_H
#define ANALYZER_RUNTIMES_JULIA_PACKAGES_H

#include <stdbool.h>

/* True for "DEPOT/packages/NAME/SLUG/src/...", in any depot. */
bool julia_is_installed(const char *file);

/* Returns the interned name of the file's package, installed or under development; or NULL. */
const char *julia_package_of(const char *file);

#endif
