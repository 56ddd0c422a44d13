/* Finds in debug data how large the elements of a C++ or Rust container are. */
#ifndef ANALYZER_SYMBOLS_ELEMENTS_H
#define ANALYZER_SYMBOLS_ELEMENTS_H

#include <elfutils/libdw.h>
#include <stdint.h>

/* Returns the size of one element if `function` is one with which a container allocates, and
 * otherwise 0. It may be an inlined call. */
uint32_t element_size_of(Dwarf_Die function);

#endif
