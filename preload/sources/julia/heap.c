/* Logs what Julia's collector counts, once, with the bytes that it counts.
 *
 * Whatever else the runtime's C takes from libc, for its own books, goes to a heap of its own that
 * is shown on request. So the count under a function is that of @allocations. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "elf/patch.h"
#include "sources/julia/julia.h"
#include "sources/libc/blocks.h"
#include "store/catalog.h"

enum { BIG_HEADER = 64, OBJECT_HEADER = 8, STACK_MARGIN = 8 << 10 };

/* Julia 1.10 passes this for every object of compiled code, which writes the tag afterwards. */
#define TAG_NOT_YET_KNOWN 0xdeadaa03

static uint32_t generation, gc_heap, runtime_heap;

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(free) *free;
    void *(*counted_realloc)(void *block, size_t old_size, size_t size);
} real;

static _Thread_local struct {
    /* The last aligned block, and the end of the event that stands for it until the collector says
     * what it is. */
    uintptr_t block, caller;
    size_t size, alignment;
    const uint8_t *event_end;
    bool resizes;

    size_t old_size;           /* in a counted realloc */
    struct frame buffer_maker; /* the caller of the function that asked for the last buffer */
} thread __attribute__((tls_model("initial-exec")));

/* ---- Types that come late ---- */

/* The slot is for an object's own tag, or for the type of a buffer's owner, which comes next. */
static void settle(struct late_event *late, bool last_chance) {
    uint8_t *slot = LOAD(late->slot);
    const void *object = LOAD(late->object);
    if (slot && object && slot == LOAD(late->slot))
        set_late_type(slot, julia_type_id(julia_tag_of(object), gc_heap));
    if (object || last_chance)
        STORE(late->slot, NULL);
}

/* All threads stand still, and have written their tags. After this the objects may be gone. */
static void before_collection(int full) { lanes_settle_all(); }

static struct frame outer_frame(struct lane *lane, struct frame frame) {
    return step(&lane->walker.pages, &frame, rules_find(frame.pc).rule) ? frame : (struct frame){0};
}

/* An array's constructor asks for the buffer and then for the array, itself or through a helper. */
static bool owns_last_buffer(struct lane *lane, struct frame caller) {
    for (int i = 0; i < 2 && caller.pc; i++) {
        caller = outer_frame(lane, caller);
        if (caller.pc && frames_match(&thread.buffer_maker, false, caller))
            return true;
    }
    return false;
}

static void settle_own(struct lane *lane, uint32_t type, struct frame caller) {
    if (!lane->late.object && type && owns_last_buffer(lane, caller))
        set_late_type(lane->late.slot, type);
    settle(&lane->late, true);
}

/* ---- Events ---- */

SLOW static bool start(void) {
    if (!tracer_start() || !catalog_lock())
        return false;
    bool is_first = generation == 0;
    if (generation != tracer.generation) {
        gc_heap = catalog_declare_heap("julia", 0);
        runtime_heap = catalog_declare_heap("julia-runtime", HEAP_ON_REQUEST);
        if (julia_types_reset() && julia_context_reset())
            STORE(generation, tracer.generation);
        else
            tracer_stop(ENOMEM);
    }
    catalog_unlock();
    if (is_first && generation) {
        const struct callee *outer = call_enter_tracer();
        julia.on_collection(before_collection, true);
        call_enter(outer);
    }
    return generation == tracer.generation;
}

/* A forked child has a trace, and so heaps and ids, of its own. */
INLINE bool started(void) {
    return likely(LOAD(generation) == tracer.generation && generation) ? tracer_state() == TRACER_ON
                                                                       : start();
}

static uint32_t annotate(struct lane *lane, uint32_t node) {
    return generation == tracer.generation ? julia_annotate(lane, node) : node;
}

/* The main task is made before there are types. It has no maker. */
INLINE bool is_task(uintptr_t tag) { return tag && tag == *julia.task_type; }

static bool is_in(const struct symbol *functions, size_t count, uintptr_t pc) {
    for (size_t i = 0; i < count; i++)
        if (pc - (uintptr_t)functions[i].address < functions[i].size)
            return true;
    return false;
}

static size_t size_class(size_t size, size_t unit) {
    static const uint16_t classes[] = {
        144, 160, 176, 192, 208, 224, 240, 256,  272,  288,  304,  336,  368,  400,  448,  496,
        544, 576, 624, 672, 736, 816, 896, 1008, 1088, 1168, 1248, 1360, 1488, 1632, 1808, 2032};
    size = (size + unit - 1) & -unit;
    for (size_t i = 0; i < COUNT_OF(classes) && size > classes[0]; i++)
        if (classes[i] >= size)
            return classes[i];
    return size;
}

/* From 1.12 on, Julia counts what libc gave and not what it asked for. */
static size_t counted_size(void *block, size_t size) {
    return julia.minor_version >= 12 ? malloc_usable_size(block) : size;
}

/* The profiler's `size` has header and padding only if compiled code asked. */
static size_t bytes_of(void *object, size_t size, uint32_t type, struct frame caller) {
    uintptr_t distance = (uintptr_t)object - thread.block;
    if (thread.block && (distance == 0 || distance == BIG_HEADER)) {
        if (thread.event_end)
            log_supersede(thread.event_end, caller);
        return thread.resizes ? size : distance ? thread.size : counted_size(object, thread.size);
    }
    if (is_in(julia.pool_allocators, COUNT_OF(julia.pool_allocators), caller.pc))
        return size;
    /* Before 1.12 a string's size is its length, without that word and the NUL, and it needs less
     * alignment than other objects. */
    if (julia.minor_version < 12 && julia_is_string(type))
        return size_class(OBJECT_HEADER + WORD + size + 1, WORD);
    return size_class(OBJECT_HEADER + size, size ? 16 : WORD);
}

/* False if sampling passes it over. */
INLINE bool log_object(void *object, size_t size, uintptr_t tag, struct frame caller) {
    bool is_buffer = tag == julia.buffer_tag, is_late = tag == TAG_NOT_YET_KNOWN;
    bool has_owner = is_buffer && (uintptr_t)object == thread.block && !thread.resizes;
    uint32_t type = is_buffer || is_late ? 0 : julia_type_id(tag, gc_heap);
    size_t alignment = is_buffer && (uintptr_t)object == thread.block ? thread.alignment : 0;
    size = bytes_of(object, size, type, caller);
    thread.block = 0;
    if (unlikely(allocations_thinned()) && !thinning_picks(gc_heap, size))
        return false;
    self.annotate = annotate;

    struct lane *lane = lane_take(caller);
    if (!lane)
        return true;
    if (lane->late.slot)
        settle_own(lane, type, caller);
    if (!event_make_room(lane))
        return true;
    uint32_t node = event_stack(lane, caller);
    /* With no frees to order against, the coarse clock serves any number of threads. */
    uint8_t *at = put_allocation(lane, put_time(lane, lane->at, false), object, size, node);
    at = put_attributes(at,
                        (struct attributes){.heap = gc_heap, .type = type, .alignment = alignment});
    if (is_late || has_owner) {
        at = put_late_type(at);
        lane->late.settle = settle;
        STORE(lane->late.object, is_late ? object : NULL);
        STORE(lane->late.slot, at - LATE_TYPE_SIZE);
        if (has_owner)
            thread.buffer_maker = outer_frame(lane, outer_frame(lane, caller));
    }
    event_end(lane, at);
    if (is_task(tag))
        julia_task_made(object, node);
    return true;
}

SLOW static void follow_task(const void *task, struct frame caller) {
    struct lane *lane = all_paused() ? NULL : lane_take(caller);
    uint32_t node = lane ? event_stack(lane, caller) : 0;
    if (lane)
        lane_release();
    julia_task_made(task, node);
}

/* Tasks are followed all the same: they may run when recording goes on, or be sampled. */
INLINE void pass_over(const void *object, uintptr_t type, struct frame caller) {
    thread.block = 0;
    if (likely(self.annotate == annotate && !is_task(type)) || !started())
        return;
    self.annotate = annotate;
    if (is_task(type))
        follow_task(object, caller);
}

void julia_record(void *object, size_t size, uintptr_t type) {
    /* Julia turns a stack overflow into an exception. Let that happen here, with no lock held. */
    (void)*((volatile const char *)__builtin_frame_address(0) - STACK_MARGIN);
    if (unlikely(allocations_off()) || (started() && !log_object(object, size, type, CALLER_FRAME)))
        pass_over(object, type, CALLER_FRAME);
    if (*julia.profiler_flag != PROFILER_ON_FOR_US)
        julia.record(object, size, type);
}

/* ---- The runtime's calls of libc ---- */

/* Julia counts nothing on a thread that is not its own. */
static bool is_counted(struct frame caller) {
    return is_in(julia.counted_allocators, COUNT_OF(julia.counted_allocators), caller.pc) &&
           julia.current_task();
}

static void *log_libc_block(struct call call, void *block, size_t size, size_t old_size,
                            struct frame caller) {
    if (!call_end(call) || !block || !started())
        return block;
    struct attributes attributes = {.heap = runtime_heap};
    if (is_counted(caller)) {
        size = counted_size(block, size);
        size -= old_size < size ? old_size : size;
        attributes.heap = gc_heap;
    }
    log_any_allocation(block, size, attributes, caller);
    return block;
}

static void log_provisionally(const void *block, size_t size, bool resizes, struct frame caller) {
    if (!started())
        return;
    self.last_block = NULL;
    /* Resizing counts as an allocation, but the profiler hears of it only if the block grows. */
    log_any_allocation(block, resizes ? 0 : size,
                       (struct attributes){.heap = resizes ? gc_heap : runtime_heap}, caller);
    thread.block = (uintptr_t)block;
    thread.caller = caller.pc;
    thread.size = size;
    thread.resizes = resizes;
    thread.event_end = self.lanes[0] && self.last_block ? self.lanes[0]->at : NULL;
}

static void *runtime_malloc(size_t size) {
    struct call call = call_begin(CALLER_FRAME);
    return log_libc_block(call, real.malloc(size), size, 0, CALLER_FRAME);
}

static void *runtime_calloc(size_t count, size_t size) {
    struct call call = call_begin(CALLER_FRAME);
    return log_libc_block(call, real.calloc(count, size), count * size, 0, CALLER_FRAME);
}

static void *runtime_realloc(void *old, size_t size) {
    struct frame caller = CALLER_FRAME;
    struct call call = resize_begin(HEAP_MALLOC, old, caller);
    void *block = real.realloc(old, size);
    /* The old block may have come from the program's own malloc. */
    if (old && block && call.counted)
        log_stamped_free(old, NO_ATTRIBUTES, caller);
    if (!block || !is_in(&julia.managed_realloc, 1, caller.pc))
        return log_libc_block(call, block, size, thread.old_size, caller);
    if (call_end(call))
        log_provisionally(block, size, true, caller);
    return block;
}

static void *counted_realloc(void *block, size_t old_size, size_t size) {
    thread.old_size = old_size;
    return real.counted_realloc(block, old_size, size);
}

static int runtime_posix_memalign(void **block, size_t alignment, size_t size) {
    struct call call = call_begin(CALLER_FRAME);
    int error = real.posix_memalign(block, alignment, size);
    thread.alignment = alignment;
    if (call_end(call) && !error)
        log_provisionally(*block, size, false, CALLER_FRAME);
    return error;
}

/* Julia 1.10 resizes an aligned block by making a new one and freeing the old, in one function. */
static void runtime_free(void *block) {
    struct frame caller = CALLER_FRAME;
    struct fde function;
    if (likely(!thread.block) || thread.resizes || !self.lanes[0] ||
        self.lanes[0]->at != thread.event_end || !rules_find_fde(thread.caller, &function) ||
        caller.pc - function.start >= function.size)
        return real.free(block);
    log_supersede(thread.event_end, caller);
    struct call call = free_begin(block, &callee_allocator, caller);
    real.free(block);
    call_end(call);
    log_provisionally((const void *)thread.block, thread.size, true, caller);
}

#define DIVERT(name) patch_import(module, #name, runtime_##name, (void **)&real.name)

bool julia_divert_libc(const struct link_map *module) {
    if (!patch_named(module, "ijl_gc_counted_realloc_with_old_size", counted_realloc,
                     (void **)&real.counted_realloc))
        catalog_note("A BigInt that grows is counted with its whole size, and not as Julia does.");
    return DIVERT(malloc) && DIVERT(calloc) && DIVERT(realloc) && DIVERT(posix_memalign) &&
           (!julia.managed_realloc.address || DIVERT(free));
}
