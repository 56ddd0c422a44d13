/* The fast path: from a hook to a record in the thread's ring.
 *
 * An allocation costs one walk (unwind/walk.h), one reading of the clock and about six bytes; a
 * free costs the clock and about three. There is no lock, no system call and no shared write. */
#ifndef PRELOAD_EVENTS_H
#define PRELOAD_EVENTS_H

#include "record/callers.h"
#include "record/lanes.h"
#include "record/pause.h"
#include "record/recorded.h"
#include "record/thinning.h"
#include "store/clock.h"
#include "store/resident.h"

/* What an event has beyond the usual. Zeros are not written. */
struct attributes {
    uint32_t heap, type, argument;
    size_t alignment, usable, length, padding, offset;
    uint64_t sample;
    enum region_mark mark;
    bool moved, all;
};

#define NO_ATTRIBUTES ((struct attributes){0})

/* Work that some processes need done for each stack. */
enum { EXTRA_VERIFY = 1, EXTRA_POLL_CODE = 2, EXTRA_INTERPRETER = 4, EXTRA_NO_COMPILER = 8 };
extern unsigned events_extras;

/* Has `poll` called before each stack is walked, or with NULL no longer. It returns whether any
 * code has got a new name. */
void events_poll_code(bool (*poll)(void));

/* From now on `annotate` adds an interpreter's frames to each thread's stacks. False if another
 * does already. */
bool events_add_interpreter(uint32_t (*annotate)(struct lane *lane, uint32_t node));

/* Stores a whole word, and keeps `size` bytes of it. */
INLINE uint8_t *put_bytes(uint8_t *at, uint64_t value, unsigned size) {
    memcpy(at, &value, sizeof value);
    return at + size;
}

INLINE uint8_t *put_tagged(uint8_t *at, enum event_tag tag, uint64_t value) {
    if (!value)
        return at;
    if (likely(value < 0x80))
        return put_bytes(at, tag | value << 8, 2);
    *at = (uint8_t)tag;
    return put_varint(at + 1, value);
}

INLINE unsigned bytes_in(uint64_t value) { return (unsigned)(71 - __builtin_clzll(value | 1)) / 8; }

/* Brings the lane's stamp up to now. While no other lane logs, the order of events is that of the
 * ring, and a new stamp at each of the kernel's ticks is enough. Another lane ends that before its
 * block can pass to this one. */
INLINE uint8_t *put_time(struct lane *lane, uint8_t *at, bool may_race) {
    if (!may_race || likely(LOAD(tracer.lone_lane) == lane)) {
        uint64_t tick = clock_tick() + LOAD(tracer.marks);
        if (likely(tick == lane->tick))
            return at;
        lane->tick = tick;
    }
    uint64_t stamp = clock_stamp(), ticks = stamp - lane->stamp;
    const struct lane *lone = LOAD(tracer.lone_lane);
    if (unlikely(may_race && lone && lone != lane))
        __atomic_store_n(&tracer.lone_lane, NULL, __ATOMIC_SEQ_CST);
    if (unlikely(stamp >= tracer.next_sample))
        resident_sample(false);
    if (unlikely((int64_t)ticks <= 0))
        return at;
    lane->stamp = stamp;
    if (unlikely(ticks > TAG_TICKS_MAX))
        return put_tagged(at, TAG_TICKS, ticks);
    *at = (uint8_t)ticks;
    return at + 1;
}

/* Returns the tag's `aaa`. */
INLINE unsigned put_address(struct lane *lane, uint8_t **at, const void *block) {
    int64_t distance = (int64_t)((uintptr_t)block - lane->address);
    uint64_t zigzag = (uint64_t)(distance >> ADDRESS_UNIT_BITS) << 1 ^ (uint64_t)(distance >> 63);
    lane->address = (uintptr_t)block;
    if (unlikely(distance % (1 << ADDRESS_UNIT_BITS) || zigzag >> 8 * (ADDRESS_WHOLE - 1))) {
        *at = put_bytes(*at, (uintptr_t)block, WORD);
        return ADDRESS_WHOLE;
    }
    unsigned size = bytes_in(zigzag) - !zigzag;
    *at = put_bytes(*at, zigzag, size);
    return size;
}

INLINE uint8_t *put_attributes(uint8_t *at, struct attributes attributes) {
    at = put_tagged(at, TAG_HEAP, attributes.heap);
    at = put_tagged(at, TAG_TYPE, attributes.type);
    at = put_tagged(at, TAG_ALIGNMENT, attributes.alignment);
    at = put_tagged(at, TAG_USABLE, attributes.usable);
    at = put_tagged(at, TAG_PADDING, attributes.padding);
    at = put_tagged(at, TAG_OFFSET, attributes.offset);
    at = put_tagged(at, TAG_ARGUMENT, attributes.argument);
    at = put_tagged(at, TAG_SAMPLE, attributes.sample);
    at = put_tagged(at, TAG_MARK, attributes.mark);
    at = put_tagged(at, TAG_ALL, attributes.all);
    at = put_tagged(at, TAG_MOVED, attributes.moved);
    return put_tagged(at, TAG_LENGTH, attributes.length);
}

INLINE uint8_t *put_free(struct lane *lane, uint8_t *tag, const void *block) {
    uint8_t *at = tag + 1;
    *tag = (uint8_t)(TAG_FREE | put_address(lane, &at, block));
    return at;
}

INLINE uint8_t *put_allocation(struct lane *lane, uint8_t *tag, const void *block, size_t size,
                               uint32_t node) {
    uint8_t *at = tag + 1;
    unsigned aaa = put_address(lane, &at, block);
    unsigned ss = (size > 0xff) + (size > 0xffff) + (size > 0xffffff);
    unsigned kk = (node > 0xff) + (node > 0xffff) + (node > 0xffffff);
    at = put_bytes(at, size, ss == SIZE_WHOLE ? WORD : ss + 1);
    *tag = (uint8_t)(TAG_ALLOCATION | aaa << 4 | ss << 2 | kk);
    return put_bytes(at, node, kk + 1);
}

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

INLINE uint32_t event_stack(struct lane *lane, struct frame caller) {
    uint32_t node = unlikely(events_extras)
                        ? event_stack_with_extras(lane, caller.pc, caller.sp, caller.fp)
                        : walker_node(&lane->walker, caller);
    return unlikely(self.annotate) ? self.annotate(lane, node) : node;
}

/* After the real call, so that it follows the free that made the address available. */
INLINE void log_allocation(const void *block, size_t size, struct attributes attributes,
                           struct frame caller) {
    if (unlikely(allocations_thinned()) && !thinning_picks(attributes.heap, size))
        return caller_meet(caller.pc);
    struct lane *lane = event_begin(caller);
    if (unlikely(!lane))
        return;
    recorded_add(attributes.heap, block);
    uint32_t node = event_stack(lane, caller);
    uint8_t *at = put_time(lane, lane->at, true);
    self.last_block = block;
    event_end(lane, put_attributes(put_allocation(lane, at, block, size, node), attributes));
}

/* Before the real call. */
INLINE void log_free(const void *block, struct attributes attributes, struct frame caller) {
    if (unlikely(allocations_thinned()) && !recorded_look_up(attributes.heap, block, true))
        return;
    struct lane *lane = event_begin(caller);
    if (unlikely(!lane))
        return;
    uint8_t *at = put_time(lane, lane->at, true);
    event_end(lane, put_attributes(put_free(lane, at, block), attributes));
}

/* The same, out of line, for the hooks that are not the hottest. */
void log_any_allocation(const void *block, size_t size, struct attributes attributes,
                        struct frame caller);

/* A call that frees only if it succeeds, such as realloc, stamps first and logs afterwards. */
void log_stamp(uint32_t heap, const void *block, struct frame caller);
void log_stamped_free(const void *block, struct attributes attributes, struct frame caller);

/* The block is passed to a kernel, as that RECORD_ARGUMENT. */
void log_argument(const void *block, uint32_t argument, struct frame caller);

/* Every thread's later events have later stamps. */
void log_mark(enum region_mark mark, struct frame caller);

/* Amends the lane's last event, if it still ends at `end`, so that it does not count. */
void log_supersede(const uint8_t *end, struct frame caller);

/* A type that is not known yet gets a slot of fixed size, to be filled in while the segment is
 * still in the ring. The slot is the last LATE_TYPE_SIZE bytes. */
enum { LATE_TYPE_SIZE = 4 };

INLINE void set_late_type(uint8_t *slot, uint32_t type) {
    uint32_t varint = (type & 0x7f) | (type << 1 & 0x7f00) | (type << 2 & 0x7f0000) |
                      (type << 3 & 0x7f000000) | 0x808080;
    memcpy(slot, &varint, LATE_TYPE_SIZE);
}

INLINE uint8_t *put_late_type(uint8_t *at) {
    *at++ = TAG_TYPE;
    set_late_type(at, 0);
    return at + LATE_TYPE_SIZE;
}

#endif
