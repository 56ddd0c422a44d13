#include "trace/decoder.h"

/* Only the slot for a late type is padded, and so ends in a zero byte. */
static void set_attribute(struct event *event, unsigned tag, uint64_t value, bool is_padded) {
    event->is_plain &= tag == TAG_RESIZED;
    switch (tag) {
    case TAG_RESIZED:
        event->resized = value;
        break;
    case TAG_HEAP:
        event->heap = (uint32_t)value;
        break;
    case TAG_ALIGNMENT:
        event->alignment = value;
        break;
    case TAG_USABLE:
        event->usable = value;
        break;
    case TAG_PADDING:
        event->padding = value;
        break;
    case TAG_OFFSET:
        event->offset = value;
        break;
    case TAG_ARGUMENT:
        event->argument = (uint32_t)value;
        break;
    case TAG_SAMPLE:
        event->cpu_sample = value;
        break;
    case TAG_MARK:
        event->mark = (uint8_t)value;
        break;
    case TAG_ALL:
        event->frees_all = value;
        break;
    case TAG_LENGTH:
        event->size = value;
        break;
    case TAG_TYPE:
        event->type = (uint32_t)value;
        event->has_type_slot = is_padded;
        break;
    case TAG_SUPERSEDED:
        event->superseded = value;
        break;
    case TAG_UNPOOLED:
        event->unpooled = value;
        break;
    case TAG_SURVIVES:
        event->survives = value;
        break;
    case TAG_MOVED:
        event->moved = value;
        break;
    default:
        break;
    }
}

static void set_state(struct event *blank, unsigned tag, uint64_t value) {
    if (tag == TAG_REGION || tag == TAG_JOB)
        blank->contexts[tag == TAG_JOB ? CONTEXT_JOB : CONTEXT_REGION] = (uint32_t)value;
    if (tag == TAG_PHASE)
        blank->phase = value < PHASE_COUNT ? (uint8_t)value : PHASE_PROGRAM;
    blank->is_plain = blank->phase == PHASE_PROGRAM;
}

static inline bool is_event(uint8_t tag) {
    return tag >= TAG_ALLOCATION || (tag >= TAG_FREE && tag < TAG_FIRST_ATTRIBUTE);
}

/* Reads up to the next event: the attributes of the previous event, and changes of state. Returns
 * by how much the stamp advanced. */
HOT uint64_t advance(struct cursor *cursor, struct event *previous, struct event *blank) {
    uint64_t elapsed = 0;
    while (cursor->at < cursor->end && !is_event(*cursor->at)) {
        unsigned tag = *cursor->at++;
        if (G_LIKELY(tag <= TAG_TICKS_MAX)) {
            elapsed += tag ? tag : cursor_fail(cursor);
        } else if (tag == TAG_TICKS) {
            elapsed += cursor_varint(cursor);
        } else if (tag < TAG_FIRST_STATE) {
            uint64_t value = cursor_varint(cursor);
            set_attribute(previous, tag, value, !cursor->at[-1]);
        } else {
            set_state(blank, tag, cursor_varint(cursor));
        }
    }
    return elapsed;
}

/* For each tag: where the event's fields end, counted from the tag, and the masks of their bits.
 * With this table, decoding has no branch to mispredict. */
static struct shape {
    uint64_t address_mask, size_mask;
    uint32_t node_mask;
    uint8_t address_end, size_end, end;
} shapes[UINT8_MAX + 1];

static uint64_t mask_of(unsigned bytes) { return ~(UINT64_MAX << 4 * bytes << 4 * bytes); }

__attribute__((constructor)) static void make_shapes(void) {
    for (unsigned tag = TAG_FREE; tag <= UINT8_MAX; tag++) {
        bool is_free = tag < TAG_ALLOCATION;
        unsigned aaa = (is_free ? tag : tag >> 4) & 7, ss = tag >> 2 & 3, kk = tag & 3;
        unsigned address = aaa == ADDRESS_WHOLE ? 8 : aaa, node = is_free ? 0 : kk + 1;
        unsigned size = is_free ? 0 : ss == SIZE_WHOLE ? 8 : ss + 1;
        shapes[tag] =
            (struct shape){mask_of(address), mask_of(size),      (uint32_t)mask_of(node),
                           1 + address,      1 + address + size, 1 + address + size + node};
    }
}

HOT uint64_t word_at(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static struct cursor move_to_tail(struct decoder *decoder, struct cursor cursor) {
    decoder->is_in_tail = true;
    return cursor_over(memcpy(decoder->tail, cursor.at, cursor_left(&cursor)),
                       cursor_left(&cursor));
}

void decoder_init(struct decoder *decoder, const struct segment *segment, GBytes *bytes) {
    const struct trace_chunk *chunk = &segment->chunk;
    *decoder =
        (struct decoder){cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)),
                         {.stamp = chunk->first_stamp, .thread = chunk->thread, .is_plain = true}};
    /* A ring has no checksum, and one damaged tag can turn the next eight bytes into a size. */
    const uint64_t address_space = UINT64_C(1) << 48;
    decoder->greatest_size = segment->ring ? address_space : UINT64_MAX;
    uint64_t elapsed = advance(&decoder->cursor, &(struct event){0}, &decoder->blank);
    decoder->blank.stamp += elapsed;
}

size_t decoder_read(struct decoder *decoder, struct event *events, size_t capacity) {
    struct cursor cursor = decoder->cursor;
    uint64_t stamp = decoder->blank.stamp, address = decoder->blank.address;
    struct event *event = events;
    while (event < events + capacity) {
        if (G_UNLIKELY(cursor_left(&cursor) < DECODER_MARGIN)) {
            if (!cursor_left(&cursor))
                break;
            cursor = decoder->is_in_tail ? cursor : move_to_tail(decoder, cursor);
            if (shapes[*cursor.at].end > cursor_left(&cursor)) {
                cursor_fail(&cursor);
                break;
            }
        }
        const uint8_t *tag = cursor.at;
        const struct shape *shape = &shapes[*tag];
        uint64_t zigzag = word_at(tag + 1) & shape->address_mask;
        address = shape->address_mask == UINT64_MAX
                      ? zigzag
                      : address + ((zigzag >> 1 ^ -(zigzag & 1)) << ADDRESS_UNIT_BITS);
        cursor.at += shape->end;
        *event = decoder->blank;
        event->stamp = stamp;
        event->address = address;
        event->size = word_at(tag + shape->address_end) & shape->size_mask;
        event->node = (uint32_t)word_at(tag + shape->size_end) & shape->node_mask;
        event->is_free = *tag < TAG_ALLOCATION;
        stamp += advance(&cursor, event, &decoder->blank);
        if (G_UNLIKELY(event->size > decoder->greatest_size)) {
            cursor_fail(&cursor);
            break;
        }
        event += !event->superseded;
    }
    decoder->cursor = cursor;
    decoder->blank.stamp = stamp;
    decoder->blank.address = address;
    return (size_t)(event - events);
}
