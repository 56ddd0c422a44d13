/* Why Numba's functions allocate. */
#include <glib.h>

#include "base/patterns.h"
#include "causes/causes.h"

const struct cause *numba_cause(const struct evidence *evidence) {
    for (size_t i = 0; i < evidence->count; i++)
        if (patterns_match("NRT_adapt_*_from_python", evidence->frames[i]->name))
            return cause_new("unboxing an array argument");
    return g_strcmp0(evidence->type, "reallocation") == 0 ? cause_new("a list's or set's growth")
                                                          : NULL;
}
