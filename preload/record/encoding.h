/* Writes the bytes of events, as <alloctrace/format.h> lays them out. Each function takes the place
 * to write at, and returns the place after what it wrote. */
#ifndef PRELOAD_ENCODING_H
#define PRELOAD_ENCODING_H

#include "record/attributes.h"
#include "record/lanes.h"
#include "store/clock.h"
#include "store/resident.h"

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

/* The bytes that a value takes beyond its first. */
INLINE unsigned more_bytes(uint64_t value) { return arch_top_bit(value | 1) / 8; }

/* Brings the lane's stamp up to now. `may_race` is set if the event's order against those of other
 * threads matters. While only one lane is logging, the ring's order is the true one, and a new
 * stamp at each step of the kernel's coarse clock is enough. A second lane ends that before any
 * block of its own can pass to the first. */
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

/* Advances `*at`, and returns the bits `aaa` for the event's tag. */
INLINE unsigned put_address(struct lane *lane, uint8_t **at, const void *block) {
    int64_t distance = (int64_t)((uintptr_t)block - lane->address);
    uint64_t zigzag = (uint64_t)(distance >> ADDRESS_UNIT_BITS) << 1 ^ (uint64_t)(distance >> 63);
    lane->address = (uintptr_t)block;
    if (unlikely(distance % (1 << ADDRESS_UNIT_BITS) || zigzag >> 8 * (ADDRESS_WHOLE - 1))) {
        *at = put_bytes(*at, (uintptr_t)block, WORD);
        return ADDRESS_WHOLE;
    }
    unsigned size = (arch_top_bit(2 * zigzag + 1) + 7) / 8; /* 0 takes no byte */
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
    at = put_tagged(at, TAG_UNPOOLED, attributes.unpooled);
    at = put_tagged(at, TAG_SURVIVES, attributes.survives);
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
    unsigned ss = more_bytes(size), kk = more_bytes(node);
    if (likely(ss < SIZE_WHOLE)) {
        at = put_bytes(at, size, ss + 1);
    } else {
        ss = SIZE_WHOLE;
        at = put_bytes(at, size, WORD);
    }
    *tag = (uint8_t)(TAG_ALLOCATION | aaa << 4 | ss << 2 | kk);
    return put_bytes(at, node, kk + 1);
}

/* See record/late_types.h. The slot is the last LATE_TYPE_SIZE bytes. */
INLINE uint8_t *put_late_type(uint8_t *at) {
    *at++ = TAG_TYPE;
    set_late_type(at, 0);
    return at + LATE_TYPE_SIZE;
}

#endif
