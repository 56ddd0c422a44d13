/* Demangles, shortens and compares the names of functions. Returned texts are interned. */
#ifndef ANALYZER_FRAMES_NAMES_H
#define ANALYZER_FRAMES_NAMES_H

#include <stdbool.h>

bool name_is_mangled(const char *symbol);

/* Demangles C++ and both of Rust's schemes. A version, or a compiler's suffix such as
 * ".cold", is dropped. */
const char *name_demangle(const char *symbol);

/* Drops parameters and template arguments, as in "std::vector::push_back". */
const char *name_shorten(const char *function);

/* Drops the serial numbers of closures, as in "#f#12". With `is_numbered`, it also drops a number
 * at the name's end. */
const char *name_without_numbers(const char *name, bool is_numbered);

/* Whether the user may mean this function by `wanted`: its whole or short name, or either without
 * outer namespaces. */
bool name_matches(const char *function, const char *wanted);

/* The number of edits from the function's short name, or from its last part, to `wanted`. */
unsigned name_distance(const char *function, const char *wanted);

#endif
