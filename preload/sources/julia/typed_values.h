/* Turns the types and values in Julia's typed code into terms. Of the program's own objects only
 * the type is recorded, since they may hold its data. Each function gives 0 for the object 0. */
#ifndef PRELOAD_JULIA_TYPED_VALUES_H
#define PRELOAD_JULIA_TYPED_VALUES_H

#include "sources/julia/code_objects.h"
#include "sources/julia/terms.h"

/* For a type, a symbol, a module, a number, a MethodInstance or any other value. */
term_id term_of_value(uintptr_t value);

/* For a GlobalRef. */
term_id term_of_global(uintptr_t reference);

/* The name of a function that is given as a Symbol, Method, MethodInstance or Module; or NULL. */
const char *name_of_definition(uintptr_t definition);

#endif
