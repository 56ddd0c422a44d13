#include "record/call.h"

const struct callee callee_allocator, callee_tracer, callee_unseen, callee_probe;

struct call call_classify(uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    const struct callee *outer = self.callee;
    const struct call nested = {outer, false}, independent = {NULL, true};
    if (outer == &callee_tracer)
        return nested;
    if (outer == &callee_unseen)
        upcalls.resolve();
    enum enclosure enclosure =
        outer == &callee_allocator ? walk_to_hook((struct frame){pc, sp, fp}) : NOT_ENCLOSED;
    if (enclosure == NOT_ENCLOSED) {
        self.callee = NULL;
        return independent;
    }
    return (struct call){outer, enclosure == ENCLOSED_BEYOND_SIGNAL};
}
