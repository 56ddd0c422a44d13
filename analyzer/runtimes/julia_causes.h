/* Says why Julia made an allocation, as far as its stack and its type prove that. */
#ifndef ANALYZER_RUNTIMES_JULIA_CAUSES_H
#define ANALYZER_RUNTIMES_JULIA_CAUSES_H

#include "runtimes/runtimes.h"

/* Returns NULL unless the evidence proves a cause. */
const char *julia_explain(const struct evidence *evidence);

#endif
