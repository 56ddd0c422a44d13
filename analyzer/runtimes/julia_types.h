/* Writes the names of Julia's types as Julia itself prints them. */
#ifndef ANALYZER_RUNTIMES_JULIA_TYPES_H
#define ANALYZER_RUNTIMES_JULIA_TYPES_H

#include <stdbool.h>

/* From the trace's "Core.Array{Core.Float64, 1}" to what Julia prints, "Vector{Float64}". */
const char *julia_type_name(const char *recorded);

/* True for the name of a type that Base or Core exports. */
bool julia_type_is_exported(const char *name);

#endif
