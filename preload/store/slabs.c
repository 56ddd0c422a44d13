#include "store/slabs.h"

#include "store/clock.h"
#include "store/place.h"

static struct writer {
    struct trace_keep *keep;
    uint64_t tail, tail_number; /* the offset of the log's last slab, or 0; and its number */
    uint64_t ring_at, ring_end; /* the room that is left in the latest slab of rings */
    uint64_t dead_pulse;        /* 1 + the pulse at which the steward fell silent, or 0 */
} writer;

int slabs_create(int fd, uint64_t size) {
    enum { MOST_SLABS = 1024 };
    static struct trace_keep keep;
    uint64_t slab_size = size / MOST_SLABS / SLABS_START * SLABS_START;
    keep.size = size;
    keep.slab_size = slab_size > SLAB_SMALLEST ? slab_size : SLAB_SMALLEST;
    keep.folds[0].log_start = sizeof(struct trace_header);
    keep.allowance = slabs_wanted(&keep) * 3 / 4;
    return place_write_at(fd, &keep, sizeof keep, sizeof(struct trace_header));
}

int slabs_adopt(int fd, struct trace_header *header) {
    struct trace_keep *keep = (struct trace_keep *)(header + 1);
    writer = (struct writer){keep, .tail_number = header->end / slab_capacity(keep)};
    struct trace_chunk ring;
    if (header->last_ring && !place_read_at(fd, &ring, sizeof ring, header->last_ring)) {
        writer.ring_at = header->last_ring + trace_chunk_span(&ring);
        writer.ring_end =
            slab_offset(keep, (header->last_ring - SLABS_START) / keep->slab_size + 1);
    }
    for (uint64_t slab = 0, extent = slabs_extent(keep); slab < extent; slab++) {
        struct trace_slab head;
        uint64_t offset = slab_offset(keep, slab);
        if (place_read_at(fd, &head, sizeof head, offset) || !slab_is_sound(&head) ||
            head.generation || head.number < writer.tail_number)
            continue;
        if (head.number == writer.tail_number) {
            writer.tail = offset;
            continue;
        }
        /* The exec ended a thread in the middle of a chunk. */
        int error = place_write_at(fd, NULL, sizeof head, offset);
        if (error)
            return error;
        slab_give_back(keep, slab);
    }
    return 0;
}

/* Returns false if it gave up, since the steward is gone, stopped or stuck. A steward that has
 * fallen silent is not waited for again until it stirs. */
static bool wait_for_room(struct trace_keep *keep) {
    enum { NAP_NS = 1000 * 1000, SILENT_NAPS = 1000, MOST_NAPS = 20 * SILENT_NAPS };
    uint64_t pulse = LOAD(keep->pulse), start = clock_ns(CLOCK_MONOTONIC);
    for (unsigned naps = 0, silent = 0; slabs_used(keep) >= LOAD(keep->allowance); naps++) {
        if (silent == SILENT_NAPS || naps == MOST_NAPS)
            writer.dead_pulse = pulse + 1;
        if (writer.dead_pulse == pulse + 1)
            return false;
        uint64_t before = pulse;
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
        pulse = LOAD(keep->pulse);
        silent = pulse == before ? silent + 1 : 0;
    }
    ADD(keep->waited_ns, clock_ns(CLOCK_MONOTONIC) - start);
    return true;
}

static void trim_if_asked(int fd, struct trace_keep *keep) {
    uint64_t asked = TRIM_ASKED;
    if (!__atomic_compare_exchange_n(&keep->trim, &asked, TRIM_BEGUN, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        return;
    struct stat status = {0};
    uint64_t end = slab_offset(keep, slabs_extent(keep));
    if (SYS(SYS_fstat, fd, &status) == 0 && (uint64_t)status.st_size > end)
        SYS(SYS_ftruncate, fd, end);
    STORE(keep->trim, TRIM_NONE);
}

/* Returns the offset of a new slab. */
static uint64_t take(int fd) {
    struct trace_keep *keep = writer.keep;
    bool has_room = wait_for_room(keep);
    trim_if_asked(fd, keep);
    uint64_t slab = slab_take(keep);
    if (!has_room && slab >= slabs_wanted(keep))
        ADD(keep->unkept_slabs, 1);
    return slab_offset(keep, slab);
}

int slabs_append(int fd, const void *bytes, size_t size, uint64_t offset) {
    uint64_t capacity = slab_capacity(writer.keep);
    int error = 0;
    for (size_t done = 0, part; !error && done < size; done += part) {
        uint64_t number = (offset + done) / capacity, within = (offset + done) % capacity;
        if (!writer.tail || writer.tail_number != number) {
            struct trace_slab head = slab_head(0, number);
            writer.tail = take(fd);
            writer.tail_number = number;
            error = place_write_at(fd, &head, sizeof head, writer.tail);
        }
        part = size - done < capacity - within ? size - done : capacity - within;
        if (!error)
            error = place_write_at(fd, bytes ? (const uint8_t *)bytes + done : NULL, part,
                                   writer.tail + sizeof(struct trace_slab) + within);
    }
    return error;
}

uint64_t slabs_place_ring(int fd, uint64_t size) {
    if (writer.ring_end - writer.ring_at < size) {
        uint64_t slab = take(fd);
        writer.ring_at = slab + sizeof(struct trace_slab);
        writer.ring_end = slab + writer.keep->slab_size;
    }
    writer.ring_at += size;
    return writer.ring_at - size;
}
