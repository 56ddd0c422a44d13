/* The steps of logging one event: take the thread's lane, find the stack, write, and commit.
 * Sources use record/heap.h, which is built from these.
 *
 * An allocation costs one walk (unwind/walk.h), one reading of a clock and about six bytes; a free
 * costs the clock and about three. Usually there is no lock, no system call and no write to memory
 * that threads share. The exceptions are a new stack, a full ring, the first block at an address
 * (record/recorded.h), a second thread's first event, and a reading of resident memory. */
#ifndef PRELOAD_EVENTS_H
#define PRELOAD_EVENTS_H

#include "record/encoding.h"

/* Work that only some processes need done for each stack. */
enum { EXTRA_VERIFY = 1, EXTRA_POLL_CODE = 2, EXTRA_INTERPRETER = 4, EXTRA_NO_COMPILER = 8 };
extern unsigned events_extras;

/* Releases the lane if it fails. */
INLINE bool event_make_room(struct lane *lane) {
    if (likely(lane->at < lane->limit) || lane_make_room(lane))
        return true;
    lane_release();
    return false;
}

/* The thread's lane, with room for an event; NULL if nothing is to be logged. */
INLINE struct lane *event_begin(struct frame caller) {
    struct lane *lane = lane_take(caller);
    return likely(lane) && event_make_room(lane) ? lane : NULL;
}

INLINE void event_end(struct lane *lane, uint8_t *end) {
    lane->at = end;
    ring_commit(&lane->ring, end);
    lane_release();
}

uint32_t event_stack_with_extras(struct lane *lane, uintptr_t pc, uintptr_t sp, uintptr_t fp);

INLINE uint32_t event_annotate(struct lane *lane, uint32_t node) {
    if (likely(!self.annotate))
        return node;
    node = self.annotate(&lane->walker, &lane->annotations, node);
    /* The annotator may have found that the thread is in another region by now. */
    if (unlikely(self.epoch == EPOCH_EXPIRED))
        lane_update_contexts(lane);
    return node;
}

INLINE uint32_t event_walk(struct lane *lane, struct frame caller) {
    return unlikely(events_extras) ? event_stack_with_extras(lane, caller.pc, caller.sp, caller.fp)
                                   : walker_node(&lane->walker, caller);
}

/* The node of the whole stack from `caller` outward, with the runtimes' own frames. */
INLINE uint32_t event_stack(struct lane *lane, struct frame caller) {
    return event_annotate(lane, event_walk(lane, caller));
}

/* The same for an allocation, which may borrow a stack if it is a compiler's. */
INLINE uint32_t allocation_stack(struct lane *lane, uint32_t heap, size_t size,
                                 struct frame caller) {
    return event_annotate(lane, unlikely(self.stint)
                                    ? stint_stack(lane, heap, size, caller.pc, caller.sp, caller.fp)
                                    : event_walk(lane, caller));
}

/* Logs a mark that is about a heap. Every thread's later events get later stamps. */
void log_heap_mark(uint32_t heap, enum region_mark mark, struct frame caller);

/* The same for any other mark, such as one of the thread's region. */
static inline void log_mark(enum region_mark mark, struct frame caller) {
    log_heap_mark(0, mark, caller);
}

#endif
