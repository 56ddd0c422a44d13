#include "causes/causes.h"

#include <glib.h>

#include "base/patterns.h"

static const struct {
    const char *heaps; /* patterns; see base/patterns.h */
    cause_finder *find;
} families[] = {
    {"julia", julia_cause},
    {"malloc", julia_pcre_cause},
    {"nrt|malloc", numba_cause},
    {"tvm", tvm_cause},
    /* Each of these languages ends in C's malloc, so C comes last. */
    {"malloc", numpy_cause},
    {"malloc", rust_cause},
    {"malloc", cpp_cause},
    {"malloc", c_cause},
};

const struct cause *causes_find(const struct evidence *evidence) {
    const struct cause *cause = NULL;
    for (size_t i = 0; !cause && i < G_N_ELEMENTS(families); i++)
        if (patterns_match(families[i].heaps, evidence->heap))
            cause = families[i].find(evidence);
    return cause;
}
