#include "record/events.h"

unsigned events_extras;

static annotator *interpreter;

static bool (*poll_code)(void);

void stacks_poll_code_with(bool (*poll)(void)) {
    if (poll) {
        poll_code = poll;
        __atomic_or_fetch(&events_extras, EXTRA_POLL_CODE, __ATOMIC_RELEASE);
    } else {
        __atomic_and_fetch(&events_extras, ~(unsigned)EXTRA_POLL_CODE, __ATOMIC_RELEASE);
    }
}

bool stacks_annotate_all_with(annotator *annotate) {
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
    return events_extras & EXTRA_INTERPRETER ? interpreter(&lane->walker, &lane->annotations, node)
                                             : node;
}

void log_heap_mark(uint32_t heap, enum region_mark mark, struct frame caller) {
    struct lane *lane = event_begin(caller);
    if (!lane)
        return;
    lane->tick = 0;
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, true), (void *)lane->address, 0, 0);
    event_end(lane, put_attributes(at, (struct attributes){.heap = heap, .mark = mark}));
    ADD(tracer.marks, 1);
}
