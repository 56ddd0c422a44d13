#include "record/events.h"

unsigned events_extras;

static uint32_t (*interpreter)(struct lane *lane, uint32_t node);

static bool (*poll_code)(void);

void events_poll_code(bool (*poll)(void)) {
    if (poll) {
        poll_code = poll;
        __atomic_or_fetch(&events_extras, EXTRA_POLL_CODE, __ATOMIC_RELEASE);
    } else {
        __atomic_and_fetch(&events_extras, ~(unsigned)EXTRA_POLL_CODE, __ATOMIC_RELEASE);
    }
}

bool events_add_interpreter(uint32_t (*annotate)(struct lane *lane, uint32_t node)) {
    if (interpreter)
        return false;
    interpreter = annotate;
    __atomic_or_fetch(&events_extras, EXTRA_INTERPRETER, __ATOMIC_RELEASE);
    return true;
}

uint32_t event_stack_with_extras(struct lane *lane, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    struct frame caller = {pc, sp, fp};
    if (events_extras & EXTRA_NO_COMPILER && self.contexts[CONTEXT_JOB])
        return stacks_cut(CUT_COMPILER).node;
    if (events_extras & EXTRA_POLL_CODE && poll_code())
        walker_forget(&lane->walker);
    uint32_t node = walker_node(&lane->walker, caller);
    if (events_extras & EXTRA_VERIFY && !lane->walker.interrupted)
        walker_verify(&lane->walker, caller, node);
    return events_extras & EXTRA_INTERPRETER ? interpreter(lane, node) : node;
}

void log_argument(const void *block, uint32_t argument, struct frame caller) {
    struct lane *lane = allocations_thinned() ? NULL : event_begin(caller);
    if (!lane)
        return;
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, true), block, 0, 0);
    event_end(lane, put_attributes(at, (struct attributes){.argument = argument}));
}

void log_mark(enum region_mark mark, struct frame caller) {
    struct lane *lane = event_begin(caller);
    if (!lane)
        return;
    lane->tick = 0;
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, true), (void *)lane->address, 0, 0);
    event_end(lane, put_attributes(at, (struct attributes){.mark = mark}));
    ADD(tracer.marks, 1);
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

void log_stamp(uint32_t heap, const void *block, struct frame caller) {
    self.resizes_unrecorded = allocations_thinned() && !recorded_look_up(heap, block, false);
    struct lane *lane = self.resizes_unrecorded ? NULL : event_begin(caller);
    if (lane)
        event_end(lane, put_time(lane, lane->at, true));
}

void log_stamped_free(const void *block, struct attributes attributes, struct frame caller) {
    struct lane *lane =
        allocations_thinned() && self.resizes_unrecorded ? NULL : event_begin(caller);
    if (lane)
        event_end(lane, put_attributes(put_free(lane, lane->at, block), attributes));
}
