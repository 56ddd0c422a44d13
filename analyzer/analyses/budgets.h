/* Budgets, and the one rule by which `check`, `@test_allocations` and the pytest marker pass: every
 * budget is met, and no gap could have broken one. */
#ifndef ANALYZER_ANALYSES_BUDGETS_H
#define ANALYZER_ANALYSES_BUDGETS_H

#include "profile/profile.h"

struct budget {
    enum metric metric;
    double limit, value;
    bool is_growth;    /* the limit comes from a baseline */
    const char *doubt; /* the text of a gap that could take the value over the limit, or NULL */
};

static inline bool budget_is_met(const struct budget *budget) {
    return !amount_exceeds(budget->value, budget->limit);
}

struct verdicts {
    const struct profile *profile, *baseline;
    GArray *budgets;
    const char *flaw; /* why the figures cannot be trusted, or NULL */
};

/* Sets each budget's doubt, and the flaw. */
void verdicts_weigh_gaps(struct verdicts *verdicts, const struct query *query);

bool verdicts_pass(const struct verdicts *verdicts);

/* Returns the text of a gap that could move any of the profile's figures up or down, or NULL. */
const char *profile_flaw(const struct profile *profile);

#endif
