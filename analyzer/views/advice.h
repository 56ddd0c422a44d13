/* What to tell a user who asked for something that the trace lacks. The remedy depends on the
 * runtime. Returned texts are interned or literals. */
#ifndef ANALYZER_VIEWS_ADVICE_H
#define ANALYZER_VIEWS_ADVICE_H

#include "profile/profile.h"

/* Says why there is no IR for the function `wanted`, and how to get some. With no such function on
 * a stack, or with NULL, the advice is for the program as a whole. */
const char *advice_for_missing_ir(const struct profile *profile, const char *wanted);

/* Gives the command under which Julia compiles the code of `frame`, which came from an image. */
const char *advice_for_julia_image(const struct profile *profile, const struct frame *frame);

/* Says why no row counts by the query's metric, and which flag would count more. */
const char *advice_for_empty_metric(const struct profile *profile, const struct query *query);

#endif
