#include "record/workers.h"

#include "record/heap.h"

struct launch workers_launch(struct frame caller) {
    uint32_t node = heap_stack_at(caller);
    return (struct launch){&self, node ? stacks_site(SITE_SPAWN, 0, node) : 0,
                           self.contexts[CONTEXT_REGION]};
}

static uint32_t add_origin(struct walker *walker, struct annotator_memory *memory, uint32_t node) {
    return stacks_annotate(node, self.origin);
}

void workers_end(struct launch outer) {
    self.origin = outer.site;
    context_switch(CONTEXT_REGION, outer.region);
}

struct launch workers_begin(const struct launch *launch) {
    struct launch outer = {NULL, self.origin, self.contexts[CONTEXT_REGION]};
    if (launch->launcher == &self)
        return outer;
    if (!self.annotate)
        self.annotate = add_origin;
    self.origin = launch->site;
    context_switch(CONTEXT_REGION, launch->region);
    return outer;
}
