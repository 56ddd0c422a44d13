/* Recognizes a block that is made and freed again and again, in any language. */
#ifndef ANALYZER_CAUSES_REUSE_H
#define ANALYZER_CAUSES_REUSE_H

#include "causes/evidence.h"

/* Returns NULL unless one block could have served for all of the bucket's. `maker` is the frame
 * that asks for the block, and may be NULL, as may `subject`. `how` ends the remedy, and says how
 * the language reuses such a block. */
const struct cause *reuse_cause(const struct evidence *evidence, const struct frame *maker,
                                const char *subject, const char *how);

#endif
