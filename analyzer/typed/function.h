/* Builds a typed function from the terms of its record. */
#ifndef ANALYZER_TYPED_FUNCTION_H
#define ANALYZER_TYPED_FUNCTION_H

#include "typed/typed.h"

/* Returns NULL if the terms are damaged. `owned` gets the memory to free. */
struct typed_function *typed_function_decode(GBytes *terms, GPtrArray *owned);

/* A place whose function and file are spelt as a frame's would be. */
struct typed_place typed_place_of(const char *function, const char *file, uint32_t line);

#endif
