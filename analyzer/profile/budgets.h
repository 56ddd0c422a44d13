/* Limits that a profile must keep. */
#ifndef ANALYZER_BUDGETS_H
#define ANALYZER_BUDGETS_H

#include "profile/profile.h"

struct budget {
    enum metric metric;
    uint64_t limit, value;
    bool is_growth; /* the limit comes from a baseline */
};

static inline bool budget_is_kept(const struct budget *budget) {
    return budget->value <= budget->limit;
}

struct verdicts {
    const struct profile *profile, *baseline;
    GArray *budgets;
    const char *flaw; /* why the figures cannot be trusted, or NULL */
};

static inline bool verdicts_pass(const struct verdicts *verdicts) {
    bool passes = !verdicts->flaw;
    for (guint i = 0; i < verdicts->budgets->len; i++)
        passes &= budget_is_kept(&g_array_index(verdicts->budgets, struct budget, i));
    return passes;
}

#endif
