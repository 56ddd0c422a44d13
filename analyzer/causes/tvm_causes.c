/* Why TVM's kernels allocate. */
#include <glib.h>

#include "base/patterns.h"
#include "causes/causes.h"

const struct cause *tvm_cause(const struct evidence *evidence) {
    for (size_t i = 0; i < evidence->count; i++)
        if (evidence->frames[i]->traits & FRAME_SPAWN ||
            patterns_match("TVMBackendParallelLaunch", evidence->frames[i]->name))
            return cause_new("in a parallel loop");
    return NULL;
}
