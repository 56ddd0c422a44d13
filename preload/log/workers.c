#include "log/workers.h"

#include "log/events.h"

struct launch workers_launch(struct frame caller) {
    struct lane *lane = lane_take(caller);
    if (!lane)
        return (struct launch){&self};
    uint32_t site = stacks_site(SITE_SPAWN, 0, event_stack(lane, caller));
    lane_release();
    return (struct launch){&self, site};
}

static uint32_t add_origin(uint32_t node) { return stacks_annotate(node, self.origin); }

uint32_t workers_begin(const struct launch *launch) {
    uint32_t outer_origin = self.origin;
    if (launch->launcher == &self)
        return outer_origin;
    self.origin = launch->site;
    if (!self.annotate)
        self.annotate = add_origin;
    return outer_origin;
}
