#include "log/events.h"

#include "code/symbol_files.h"

unsigned events_extras;

uint32_t event_stack_with_extras(struct lane *lane, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    struct frame caller = {pc, sp, fp};
    if (events_extras & EXTRA_SYMBOL_FILES && symbol_files_poll())
        walker_forget(&lane->walker);
    uint32_t node = walker_node(&lane->walker, caller);
    if (events_extras & EXTRA_VERIFY)
        walker_verify(&lane->walker, caller, node);
    return node;
}

void log_supersede(const uint8_t *end, struct frame caller) {
    struct lane *lane = lane_take(caller);
    if (lane)
        event_end(lane, put_tagged(lane->at, TAG_SUPERSEDED, lane->at == end));
}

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
