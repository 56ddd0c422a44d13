#ifndef ANALYZER_JULIA_TYPES_H
#define ANALYZER_JULIA_TYPES_H

/* From the trace's "Core.Array{Core.Float64, 1}" to what Julia prints, "Vector{Float64}". */
const char *julia_type_name(const char *recorded);

#endif
