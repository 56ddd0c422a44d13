/* Handles Julia names with their modules, such as JSON.Parser.parse_string. Julia's debug data has
 * no modules, so a function's package is known only by the folder of its file. */
#ifndef ANALYZER_ANALYSES_QUALIFIED_H
#define ANALYZER_ANALYSES_QUALIFIED_H

#include "profile/profile.h"

/* Returns the interned name without its modules: "+" for "Base.:+". NULL if it names no module. */
const char *qualified_bare_name(const char *name);

/* If `subject` is a qualified name of a Julia function, shortens it in place to the bare name, and
 * drops the buckets that pass only through functions of that name in other packages. */
void qualified_choose(struct profile *profile, char *subject);

#endif
