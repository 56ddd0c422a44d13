/* Logs what Julia's collector counts, once, with the bytes that it counts.
 *
 * Whatever else the runtime's C takes from libc, for its own bookkeeping, goes to a heap of its own
 * that is shown on request. So the count under a function is that of @allocations.
 *
 * A block from libc needs no hook for its death: the malloc heap's hook sees its free. collector.c
 * follows the objects in the pools. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/after_fork.h"
#include "elf/patch.h"
#include "sources/julia/julia.h"
#include "sources/libc/blocks.h"
#include "store/catalog.h"

enum { BIG_HEADER = 64, OBJECT_HEADER = 8, LARGEST_POOLED = 2048 };

/* Julia 1.10 passes this for every object of compiled code, which writes the tag afterwards. */
#define TAG_NOT_YET_KNOWN 0xdeadaa03

struct heap julia_heap = {"julia", HEAP_FREES_KNOWN | HEAP_FROM_MALLOC | HEAP_COLLECTED};
static struct heap runtime_blocks = {"julia-runtime",
                                     HEAP_FREES_KNOWN | HEAP_FROM_MALLOC | HEAP_ON_REQUEST};

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(free) *free;
    void *(*counted_realloc)(void *block, size_t old_size, size_t size);
} real;

static _Thread_local struct {
    /* The last aligned block, and the event that stands for it until the collector says what
     * the block is for. */
    uintptr_t block, caller;
    size_t size, alignment;
    struct provisional event;
    bool resizes;

    size_t old_size; /* in a counted realloc */
} thread __attribute__((tls_model("initial-exec")));

static uint32_t type_of(const void *object) {
    return julia_type_id(julia_tag_of(object), julia_heap.id);
}

/* ---- Events ---- */

/* Whether the heaps and the tables of types and tasks belong to this process's trace. */
static bool is_ready;

AFTER_FORK(begin_julia_anew) { is_ready = false; }

SLOW static bool start(void) {
    static bool is_watching_collections;
    if (!heap_ready(&julia_heap) || !heap_ready(&runtime_blocks) || !catalog_lock())
        return false;
    if (is_ready || (julia_types_reset() && julia_context_reset()))
        STORE(is_ready, true);
    else
        tracer_stop(ENOMEM);
    bool is_first = is_ready && !is_watching_collections;
    is_watching_collections |= is_first;
    catalog_unlock();
    if (is_first)
        julia_watch_collections();
    return is_ready;
}

INLINE bool started(void) { return tracer_start() && (likely(LOAD(is_ready)) || start()); }

bool julia_started(void) { return started(); }

static uint32_t annotate(struct walker *walker, struct annotator_memory *memory, uint32_t node) {
    return LOAD(is_ready) ? julia_annotate(&memory->last_line, node) : node;
}

/* Julia makes its main task before it has any types, and that task's tag is 0. */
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

/* Whether the object lies in the block that the thread has just had from libc. */
INLINE bool is_in_last_block(const void *object) {
    uintptr_t distance = (uintptr_t)object - thread.block;
    return thread.block && (distance == 0 || distance == BIG_HEADER);
}

/* An object in no block from libc must be in a pool. That is checked, since collections will read
 * its tag: an array's buffer outside the pools has none, and may be unmapped. */
INLINE bool check_is_pooled(const void *object, size_t size, bool is_buffer) {
    if (likely(size <= LARGEST_POOLED && (!is_buffer || julia_tag_of(object) == julia.buffer_tag)))
        return true;
    julia_give_up_deaths("large objects come from an unknown allocator");
    return false;
}

/* The profiler's `size` has header and padding only if compiled code asked. */
static size_t bytes_of(void *object, size_t size, uintptr_t tag, struct frame caller) {
    uintptr_t distance = (uintptr_t)object - thread.block;
    if (is_in_last_block(object)) {
        heap_supersede(thread.event, caller);
        if (thread.resizes)
            return size;
        return !distance && julia.sizes.buffer_is_usable ? malloc_usable_size(object) : thread.size;
    }
    if (is_in(julia.pool_allocators, COUNT_OF(julia.pool_allocators), caller.pc))
        return size;
    /* A Julia that gives a string's length also aligns it less than other objects. */
    if (julia.sizes.string_is_length && julia_is_string(tag))
        return size_class(OBJECT_HEADER + WORD + size + 1, WORD);
    return size_class(OBJECT_HEADER + size, size ? 16 : WORD);
}

/* False if the object is not logged, because the sample leaves it out. */
INLINE bool log_object(void *object, size_t size, uintptr_t tag, struct frame caller) {
    bool is_buffer = tag == julia.buffer_tag, is_late = tag == TAG_NOT_YET_KNOWN;
    bool has_owner = is_buffer && (uintptr_t)object == thread.block && !thread.resizes;
    struct attributes attributes = {
        .heap = julia_heap.id,
        .type = is_buffer || is_late ? 0 : julia_type_id(tag, julia_heap.id),
        .alignment = is_buffer && (uintptr_t)object == thread.block ? thread.alignment : 0};
    size = bytes_of(object, size, tag, caller);
    if (unlikely(is_in_last_block(object))) {
        attributes.offset = (uintptr_t)object - thread.block;
        attributes.unpooled = 1 + (thread.resizes && thread.size > size ? thread.size - size : 0);
    }
    bool is_pooled = !attributes.unpooled && julia_heap.flags & HEAP_FREES_KNOWN &&
                     check_is_pooled(object, size, is_buffer);
    thread.block = 0;
    if (!heap_picks(julia_heap.id, heap_whole_size(size, attributes)))
        return false;
    thread_annotate_with(annotate);
    uint32_t node = heap_allocate_object(object, size, attributes, is_pooled,
                                         is_late     ? TYPE_FROM_OBJECT
                                         : has_owner ? TYPE_FROM_OWNER
                                                     : TYPE_IS_GIVEN,
                                         type_of, caller);
    if (is_task(tag))
        julia_task_made(object, node);
    return true;
}

/* For an object that is not logged. A task is followed all the same: it may run when recording has
 * resumed, or be sampled. */
INLINE void pass_over(const void *object, uintptr_t type, struct frame caller) {
    thread.block = 0;
    if (likely(thread_is_annotated_with(annotate) && !is_task(type)) || !started())
        return;
    thread_annotate_with(annotate);
    if (is_task(type))
        julia_task_made(object, heap_stack_at(caller));
}

void julia_record(void *object, size_t size, uintptr_t type) {
    julia_check_stack();
    if (unlikely(allocations_off()) || (started() && !log_object(object, size, type, CALLER_FRAME)))
        pass_over(object, type, CALLER_FRAME);
    unsigned duties = LOAD(julia.duties);
    if (likely(!duties))
        return;
    if (duties & DUTY_WATCH_STRINGS)
        julia_watch_string(object, size, type);
    if (duties & DUTY_PROFILE)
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
    struct attributes attributes = {.heap = runtime_blocks.id, .unpooled = 1};
    if (is_counted(caller)) {
        size = julia.sizes.counted_is_usable ? malloc_usable_size(block) : size;
        size_t carried = old_size < size ? old_size : size;
        size -= carried;
        attributes.unpooled += carried;
        attributes.heap = julia_heap.id;
    }
    heap_allocate_rarely(block, size, attributes, caller);
    return block;
}

static void note_block(const void *block, size_t size, bool resizes, struct provisional event,
                       struct frame caller) {
    thread.event = event;
    thread.block = (uintptr_t)block;
    thread.caller = caller.pc;
    thread.size = size;
    thread.resizes = resizes;
}

static void log_provisionally(const void *block, size_t size, bool resizes, struct frame caller) {
    if (!started())
        return;
    /* Resizing counts as an allocation, but the profiler hears of it only if the block grows. */
    struct provisional event = heap_allocate_provisionally(
        block, resizes ? 0 : size,
        (struct attributes){.heap = resizes ? julia_heap.id : runtime_blocks.id,
                            .unpooled = 1 + (resizes ? size : 0)},
        caller);
    note_block(block, size, resizes, event, caller);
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
        heap_free_resized(old, NO_ATTRIBUTES, caller);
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
    else if (!error)
        note_block(*block, size, false, (struct provisional){0}, CALLER_FRAME);
    return error;
}

/* Julia 1.10 resizes an aligned block by making a new one and freeing the old, in one function. */
static void runtime_free(void *block) {
    struct frame caller = CALLER_FRAME;
    struct fde function;
    if (likely(!thread.block) || thread.resizes || !heap_is_last_event(thread.event) ||
        !rules_find_fde(thread.caller, &function) || caller.pc - function.start >= function.size)
        return real.free(block);
    heap_supersede(thread.event, caller);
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
