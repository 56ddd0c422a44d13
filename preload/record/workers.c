#include "record/workers.h"

#include "record/events.h"

struct launch workers_launch(struct frame caller) {
    struct launch launch = {&self, 0, self.contexts[CONTEXT_REGION]};
    struct lane *lane = all_paused() ? NULL : lane_take(caller);
    if (lane) {
        launch.site = stacks_site(SITE_SPAWN, 0, event_stack(lane, caller));
        lane_release();
    }
    return launch;
}

static uint32_t add_origin(struct lane *lane, uint32_t node) {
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
