#include "causes/causes.h"

#include <glib.h>

#include "base/patterns.h"

static const struct {
    const char *heaps; /* patterns; see base/patterns.h */
    cause_finder *find;
} families[] = {
    {"julia", julia_cause},
    {"malloc", julia_pcre_cause},
    {"nrt", numba_cause},
    {"tvm", tvm_cause},
};

const struct cause *causes_find(const struct evidence *evidence) {
    const struct cause *cause = NULL;
    for (size_t i = 0; !cause && i < G_N_ELEMENTS(families); i++)
        if (patterns_match(families[i].heaps, evidence->heap))
            cause = families[i].find(evidence);
    return cause;
}
