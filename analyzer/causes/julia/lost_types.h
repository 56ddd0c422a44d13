/* Words the cause and the remedy for each way in which Julia loses a type. */
#ifndef ANALYZER_CAUSES_JULIA_LOST_TYPES_H
#define ANALYZER_CAUSES_JULIA_LOST_TYPES_H

#include "causes/julia/origin.h"

/* Returns NULL for ORIGIN_NONE. */
const struct cause *lost_type_cause(const struct evidence *evidence, struct origin origin);

#endif
