/* Gives each bucket its cause. That is worked out when a view first asks for it. */
#ifndef ANALYZER_PROFILE_EXPLAIN_H
#define ANALYZER_PROFILE_EXPLAIN_H

#include "causes/cause.h"
#include "profile/profile.h"

/* The query's folders must outlive the explainer. */
struct explainer *explainer_new(const struct profile *profile, const struct query *query);
void explainer_free(struct explainer *explainer);

/* Returns why the bucket's allocations happened, or NULL if that is not known. */
const struct cause *bucket_cause(const struct profile *profile, const struct bucket *bucket);

/* Returns the text of the frame's line, or NULL if the text that ran is not at hand. */
const char *profile_line_text(const struct profile *profile, const struct frame *frame);

#endif
