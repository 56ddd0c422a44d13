/* Logs Python's blocks. Python writes an object's type only after its allocator has returned, so
 * the type is read when the thread next enters the allocator (see record/late_types.h). */
#include "sources/python/objects.h"

#include "base/after_fork.h"
#include "sources/python/python.h"

struct heap python_heap = {TRACE_PYTHON_HEAP, HEAP_FREES_KNOWN};

/* pymalloc passes larger blocks on to malloc. */
enum { LARGEST_SMALL = 512 };

/* Before 3.12, Python may collect garbage between allocating an object and giving it its type. Such
 * an object is looked at again for as long as its event is in the ring. Those versions have one
 * GIL, which guards this. */
static struct unborn {
    struct python_block block; /* its address is NULL if there is no such object */
    const struct lane *lane;
    uint8_t *slot;
    uint32_t thread, sequence; /* of the ring's segment */
} unborn;

AFTER_FORK(forget_unborn) { unborn.block.address = NULL; }

/* The addresses of the blocks whose types are awaited, by their hashes. A thread that is about to
 * free another thread's block finds it here, and has its type read first. A free-threaded Python
 * needs no such care, since its allocator leaves a block to the thread that made it. */
enum { AWAITED_BITS = 8 };
static const void *awaited[1 << AWAITED_BITS];

INLINE const void **place_of(const void *address) {
    return &awaited[hash_word((uintptr_t)address) >> (32 - AWAITED_BITS)];
}

/* The lane's last block. It is what the lane's late type is read from. */
INLINE struct python_block *last_block_of(struct lane *lane) {
    _Static_assert(sizeof(struct python_block) <= ROOM_FOR_OBJECTS, "it must fit into its room");
    return (void *)((char *)lane->annotations.interpreter + sizeof lane->annotations.interpreter -
                    ROOM_FOR_OBJECTS);
}

/* The type_reader for when a ring fills or a trace ends, which any thread may call. */
static uint32_t read_type_carefully(const void *last_block) {
    struct python_block block = *(const struct python_block *)last_block;
    uint32_t type = sys_readable((uintptr_t)block.address) ? types_identify(&block) : 0;
    STORE(*place_of(block.address), NULL);
    return type ? type : types_storage();
}

SLOW static void look_at_unborn(void) {
    const struct lane *lane = self.lanes[0];
    if (lane != unborn.lane)
        return;
    bool is_in_ring =
        lane->thread == unborn.thread && lane->ring.shared->sequence == unborn.sequence;
    uint32_t type = is_in_ring ? types_identify(&unborn.block) : 0;
    if (type)
        set_late_type(unborn.slot, type);
    if (type || !is_in_ring)
        unborn.block.address = NULL;
}

/* Reads the type of the thread's last block. */
INLINE void settle(void) {
    struct lane *lane = self.lanes[0];
    if (unlikely(!lane || self.generation != tracer.generation || tracer_state() != TRACER_ON))
        return;
    if (unlikely(unborn.block.address))
        look_at_unborn();
    uint8_t *slot = LOAD(lane->late.slot);
    if (!slot || unlikely(lane->late.type_of != read_type_carefully))
        return;
    const struct python_block *block = last_block_of(lane);
    STORE(lane->late.slot, NULL);
    uint32_t type = types_identify(block);
    if (type)
        set_late_type(slot, type);
    else if (block->domain == DOMAIN_OBJECTS && python.layout.minor_version < 12)
        unborn = (struct unborn){*block, lane, slot, lane->thread, lane->ring.shared->sequence};
    if (!python.layout.is_free_threaded)
        STORE(*place_of(block->address), NULL);
}

void objects_before_allocation(void) { settle(); }

void objects_before_release(const void *address) {
    settle();
    if (unlikely(address == unborn.block.address))
        unborn.block.address = NULL;
    if (unlikely(LOAD(*place_of(address)) == address)) {
        heap_settle_types();
        STORE(*place_of(address), NULL);
    }
}

/* A small block gets only Python's frames. The C frames between them are nearly all the
 * interpreter's, and walking those would take most of the time. */
INLINE uint32_t stack_of(struct lane *lane, size_t size, const struct frame *caller) {
    bool is_plain = size <= LARGEST_SMALL && !self.annotate && !self.contexts[CONTEXT_JOB];
    uint32_t node = likely(is_plain) ? python_frames_alone(&lane->walker, &lane->annotations) : 0;
    return likely(node) ? node : event_stack(lane, *caller);
}

/* Python leaves the unused end of a table or a buffer as it was. Pointers from an earlier block
 * would pose there as holders in a snapshot. A large block is left alone, so that its pages stay
 * untouched. In a free-threaded Python, other threads may still be reading the earlier block, so
 * this must not be called there. */
INLINE void wipe_old_pointers(void *address, size_t size, enum python_domain domain) {
    enum { OBJECT_HEAD = 48 }; /* Python always fills it */
    const uintptr_t debugging_fill = 0xcdcdcdcdcdcdcdcdU;
    size_t head = domain == DOMAIN_OBJECTS ? OBJECT_HEAD : 0;
    if (size >= head + WORD && size <= PAGE_BYTES &&
        word_at((uintptr_t)address + head) != debugging_fill)
        memset((char *)address + head, 0, size - head);
}

void objects_log(void *address, size_t size, enum python_domain domain, bool is_blank,
                 const struct frame *caller) {
    if (!types_ready() || !heap_picks(python_heap.id, size))
        return;
    const void **place = place_of(address);
    if (unlikely(LOAD(*place)))
        heap_settle_types();
    struct lane *lane = event_begin(*caller);
    if (unlikely(!lane))
        return;
    if (unlikely(lane->late.slot))
        late_type_settle(&lane->late, true);
    struct python_block *block = last_block_of(lane);
    *block = (struct python_block){address, size, domain};
    if (is_blank && !python.layout.is_free_threaded)
        wipe_old_pointers(address, size, domain);
    if (is_blank && domain == DOMAIN_OBJECTS)
        types_wipe(block);
    recorded_add(python_heap.id, address);
    uint32_t node = stack_of(lane, size, caller);
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, true), address, size, node);
    at = put_late_type(put_tagged(at, TAG_HEAP, python_heap.id));
    set_late_type(at - LATE_TYPE_SIZE, types_storage());
    if (!python.layout.is_free_threaded)
        STORE(*place, address);
    late_type_expect(&lane->late, at - LATE_TYPE_SIZE, block, read_type_carefully);
    event_end(lane, at);
}
