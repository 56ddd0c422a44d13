#include "log/events.h"

bool events_verify_stacks;

void log_any_allocation(const void *block, size_t size, struct attributes attributes,
                        struct frame caller) {
    log_allocation(block, size, attributes, caller);
}

void log_stamp(struct frame caller) {
    struct lane *lane = event_begin(caller);
    if (lane)
        event_end(lane, put_time(lane, lane->at, LOAD(tracer.ordered)));
}

void log_stamped_free(const void *block, struct attributes attributes, struct frame caller) {
    struct lane *lane = event_begin(caller);
    if (lane)
        event_end(lane, put_attributes(put_free(lane, lane->at, block), attributes));
}
